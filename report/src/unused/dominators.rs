//! Dominators, by the iteration of Cooper, Harvey and Kennedy.

/// Returns each node with its immediate dominator, after all that it dominates. Node 0 is the root,
/// and is taken to lead to whatever nothing else does.
pub(super) fn dominators(successors: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let (order, of_root) = postorder(successors);
    let mut ranks = vec![0; successors.len()];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    let mut predecessors = vec![Vec::new(); order.len()];
    for (rank, &node) in order.iter().enumerate() {
        let next = if node == 0 { &of_root } else { &successors[node] };
        next.iter().for_each(|&next| predecessors[ranks[next]].push(rank));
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

/// Returns the nodes in postorder, and the successors that the root needs to lead to them all.
fn postorder(successors: &[Vec<usize>]) -> (Vec<usize>, Vec<usize>) {
    let (mut order, mut of_root) = (Vec::new(), successors[0].clone());
    let mut is_seen = vec![false; successors.len()];
    is_seen[0] = true;
    for start in successors[0].iter().copied().chain(1..successors.len()) {
        if std::mem::replace(&mut is_seen[start], true) {
            continue;
        }
        of_root.push(start);
        let mut open = vec![(start, successors[start].iter())];
        while let Some((node, rest)) = open.last_mut() {
            match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(&next) => open.push((next, successors[next].iter())),
                None => {
                    order.push(*node);
                    open.pop();
                }
            }
        }
    }
    order.push(0);
    (order, of_root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_with_two_ways_in_belongs_to_where_they_part_and_a_dead_cycle_to_the_root() {
        let graph = [vec![1], vec![2, 3], vec![4], vec![4], vec![5, 2], vec![], vec![7], vec![6]];
        let mut found = dominators(&graph);
        found.sort_unstable();
        assert_eq!(found, [(1, 0), (2, 1), (3, 1), (4, 1), (5, 4), (6, 0), (7, 6)]);
    }
}
