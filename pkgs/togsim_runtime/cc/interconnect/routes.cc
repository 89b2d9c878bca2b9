#include "pkgs/togsim_runtime/cc/interconnect/routes.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <utility>

namespace togsim {

Routes::Routes(std::vector<Link> links) : links_(std::move(links)) {
  Int vertices = 0;
  for (const Link& link : links_) vertices = std::max({vertices, link.from + 1, link.to + 1});
  for (auto* lists : {&leaving_, &entering_, &distances_}) lists->resize(vertices);
  for (Int index = 0; index < std::ssize(links_); ++index) {
    leaving_[links_[index].from].push_back(index);
    entering_[links_[index].to].push_back(index);
  }
}

const std::vector<Int>& Routes::DistancesTo(Int destination) {
  std::vector<Int>& distances = distances_.at(destination);
  if (!distances.empty()) return distances;
  distances.assign(leaving_.size(), -1);
  using Reached = std::pair<Int, Int>;  // a distance and a vertex
  std::priority_queue<Reached, std::vector<Reached>, std::greater<>> frontier;
  frontier.push({0, destination});
  while (!frontier.empty()) {
    const auto [distance, vertex] = frontier.top();
    frontier.pop();
    if (distances[vertex] >= 0) continue;
    distances[vertex] = distance;
    for (const Int index : entering_[vertex]) frontier.push({distance + links_[index].clocks, links_[index].from});
  }
  if (std::ranges::min(distances) < 0) throw Error("the network is not connected");
  return distances;
}

Flow Routes::Between(Nodes from, Nodes to) {
  Flow flow;
  std::vector<double> packets(links_.size());
  for (Int destination = to.first; destination < to.first + to.count; ++destination) {
    const std::vector<Int>& distances = DistancesTo(destination);
    // The packets at each vertex, farthest first, so that all have arrived there before any moves on.
    std::map<std::pair<Int, Int>, double, std::greater<>> waiting;
    for (Int source = from.first; source < from.first + from.count; ++source) {
      waiting[{distances.at(source), source}] = 1.0 / (from.count * to.count);
      flow.clocks = std::max(flow.clocks, distances[source]);
    }
    for (const auto& [place, arrived] : waiting) {
      const auto [distance, vertex] = place;
      const auto leads_on = [&](Int index) { return links_[index].clocks + distances[links_[index].to] == distance; };
      const Int ways = std::ranges::count_if(leaving_[vertex], leads_on);
      for (const Int index : leaving_[vertex]) {
        if (!leads_on(index)) continue;
        packets[index] += arrived / ways;
        waiting[{distances[links_[index].to], links_[index].to}] += arrived / ways;
      }
    }
  }
  for (Int index = 0; index < std::ssize(packets); ++index) {
    if (packets[index] > 0) flow.shares.push_back({index, packets[index]});
  }
  return flow;
}

}  // namespace togsim
