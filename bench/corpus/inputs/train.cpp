#include <deque>
#include <memory>
#include <unordered_set>

struct Node {
  std::deque<std::shared_ptr<Node>> next;
};

unsigned long reachable(std::shared_ptr<Node> start) {
  std::unordered_set<Node *> seen;
  for (std::deque<std::shared_ptr<Node>> open{start}; !open.empty(); open.pop_front())
    if (seen.insert(open.front().get()).second)
      for (auto &node : open.front()->next) open.push_back(node);
  return seen.size();
}
