-- Calls of every kind, and what Lua's hook says of them. A function is known by its first line.

local resumers, hook = {}, nil

local function leaf(n) return n + 1 end

local function fib(n)
  if n < 2 then return (leaf(n)) end
  return fib(n - 1) + fib(n - 2)
end

local function count_down(n)
  if n == 0 then return leaf(n) end
  return count_down(n - 1)
end

local function fail(depth)
  if depth == 0 then error("planned") end
  fail(depth - 1)
end

local function pause(...)
  coroutine.yield(...)
  leaf(1)
end

local function protected()
  pause(1)
  fail(1)
end

local function produce()
  pause(1, 2)
  pcall(protected)
  pause(3)
end

local function resume(thread)
  resumers[#resumers + 1] = coroutine.running()
  local is_alive = coroutine.resume(thread)
  resumers[#resumers] = nil
  return is_alive
end

local function is_less(a, b) return leaf(a) < b end

local function one_round(n)
  fib(5)
  count_down(4)
  pcall(fail, 3)
  leaf(n)
  string.gsub("abc", ".", function() is_less(1, 2) end)
  local _ = setmetatable({}, { __index = function() return (leaf(n)) end }).missing
  local thread = coroutine.create(produce)
  if hook then debug.sethook(thread, hook, "c") end
  while resume(thread) do leaf(n) end
end

local function workload()
  for n = 1, 10 do one_round(n) end
end

local function unwatched()
  workload()
end

unwatched()

local calls = {}
hook = function()
  if debug.getinfo(2, "S").what ~= "Lua" then return end
  local lines, threads = {}, { table.unpack(resumers) }
  threads[#threads + 1] = coroutine.running()
  for position = #threads, 1, -1 do
    for level = position == #threads and 2 or 0, math.huge do
      local frame = debug.getinfo(threads[position], level, "S")
      if not frame then break end
      if frame.what == "Lua" then table.insert(lines, 1, frame.linedefined) end
    end
  end
  local stack = table.concat(lines, ";")
  calls[stack] = (calls[stack] or 0) + 1
end
debug.sethook(hook, "c")
workload()
debug.sethook()

return { calls = calls, unwatched = tostring(debug.getinfo(unwatched, "S").linedefined) }
