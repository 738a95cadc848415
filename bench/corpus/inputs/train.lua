local Queue = {}
Queue.__index = Queue
function Queue.new() return setmetatable({first = 1, last = 0}, Queue) end
function Queue:push(item) self.last = self.last + 1; self[self.last] = item end
function Queue:pop() local item = self[self.first]; self[self.first] = nil; self.first = self.first + 1; return item end

local function ackermann(m, n)
  if m == 0 then return n + 1 elseif n == 0 then return ackermann(m - 1, 1) end
  return ackermann(m - 1, ackermann(m, n - 1))
end

local queue, tally, names = Queue.new(), {}, {}
for i = 1, 60000 do queue:push({id = i, name = ('item%d'):format(i * 31 % 4001)}) end
for _ = 1, 60000 do local name = queue:pop().name:upper(); tally[name] = (tally[name] or 0) + 1 end
for name in pairs(tally) do names[#names + 1] = name:gsub('%d', '<%0>') end
table.sort(names, function(a, b) return a > b end)
local sum = 0
for i = 1, 500000 do sum = sum + math.floor(math.sqrt(i)) end
print(ackermann(2, 400), names[1], sum)
