#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::vector<std::string> commonest(const std::vector<std::string> &words, std::size_t wanted) {
  std::map<std::string, int> counts;
  for (const auto &word : words) ++counts[word];
  std::vector<std::string> found;
  for (const auto &[word, count] : counts) found.push_back(word);
  std::sort(found.begin(), found.end(), [&](auto &a, auto &b) { return counts[a] > counts[b]; });
  found.resize(std::min(wanted, found.size()));
  return found;
}
