//! Dominators, by the iteration of Cooper, Harvey and Kennedy.

/// Returns each node that node 0 leads to, with its immediate dominator, after all that it dominates.
pub(super) fn dominators(successors: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let order = postorder(successors);
    let mut ranks = vec![0; successors.len()];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    let mut predecessors = vec![Vec::new(); order.len()];
    for (rank, &node) in order.iter().enumerate() {
        successors[node].iter().for_each(|&next| predecessors[ranks[next]].push(rank));
    }

    // From here on, a node is known by its rank, which is below that of its dominators.
    let root = order.len() - 1;
    let mut parents = vec![None; order.len()];
    parents[root] = Some(root);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for node in (0..root).rev() {
            let placed = predecessors[node].iter().copied().filter(|&each| parents[each].is_some());
            let parent = placed.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (parents[a.min(b)].unwrap_or(root), a.max(b));
                }
                a
            });
            has_changed |= std::mem::replace(&mut parents[node], parent) != parent;
        }
    }
    (0..root).map(|node| (order[node], order[parents[node].unwrap_or(root)])).collect()
}

fn postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    is_seen[0] = true;
    let mut open = vec![(0, successors[0].iter())];
    while let Some((node, rest)) = open.last_mut() {
        match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
            Some(&next) => open.push((next, successors[next].iter())),
            None => {
                order.push(*node);
                open.pop();
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_with_two_ways_in_belongs_to_where_they_part() {
        let graph = [vec![1], vec![2, 3], vec![4], vec![4], vec![5, 2], vec![], vec![5]];
        let mut found = dominators(&graph);
        found.sort_unstable();
        assert_eq!(found, [(1, 0), (2, 1), (3, 1), (4, 1), (5, 4)]);
    }
}
