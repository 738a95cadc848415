//! Divides whole amounts, so that nothing is lost to rounding.

/// Divides `whole` in proportion to `weights`, into parts that add up to it exactly.
pub(crate) fn apportion(whole: u64, weights: &[f64]) -> impl Iterator<Item = u64> {
    let all: f64 = weights.iter().sum();
    let (mut weight_so_far, mut given) = (0.0, 0);
    weights.iter().enumerate().map(move |(position, weight)| {
        weight_so_far += weight;
        let due = match position + 1 == weights.len() {
            true => whole,
            false => ((whole as f64 * weight_so_far / all).round() as u64).clamp(given, whole),
        };
        due - std::mem::replace(&mut given, due)
    })
}

/// Fills a table whose `rows` have these sums, and whose `columns` have at most these, and returns
/// the row, column and amount of each cell that is not zero. What no column has room for gets none.
///
/// A heavy row is divided in proportion. A light one is not, since there can be a million of them.
pub(crate) fn spread(rows: &[u64], mut columns: Vec<u64>) -> Vec<(usize, Option<usize>, u64)> {
    const HEAVY_ROWS: u64 = 200;
    let least = rows.iter().fold(0, |sum: u64, &row| sum.saturating_add(row)) / HEAVY_ROWS;
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_key(|&row| std::cmp::Reverse(rows[row]));
    let mut cells = Vec::new();
    for row in order {
        let mut rest = rows[row];
        if rest >= least {
            let weights: Vec<f64> = columns.iter().map(|&room| room as f64).collect();
            for (column, (part, room)) in apportion(rest, &weights).zip(&mut columns).enumerate() {
                let part = part.min(*room);
                (rest, *room) = (rest - part, *room - part);
                cells.extend((part > 0).then_some((row, Some(column), part)));
            }
        }
        while rest > 0 {
            let roomiest = (0..columns.len())
                .max_by_key(|&column| columns[column])
                .filter(|&column| columns[column] > 0);
            let part = roomiest.map_or(rest, |column| rest.min(columns[column]));
            roomiest.inspect(|&column| columns[column] -= part);
            rest -= part;
            cells.push((row, roomiest, part));
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_to_the_whole() {
        let parts = |whole, weights: &[f64]| apportion(whole, weights).collect::<Vec<_>>();
        assert_eq!(parts(10, &[1.0, 1.0, 1.0]), [3, 4, 3]);
        assert_eq!(parts(7, &[0.0, 0.0]), [0, 7]);
        assert_eq!(parts(u64::MAX, &[1.0, 2.0]).iter().sum::<u64>(), u64::MAX);
    }

    #[test]
    fn a_table_keeps_the_sums_of_its_rows_and_its_columns() {
        let (rows, columns) = ([1000, 3, 1, 296], [1, 650, 649]);
        let cells = spread(&rows, columns.into());
        let of_row =
            |row| cells.iter().filter(|cell| cell.0 == row).map(|cell| cell.2).sum::<u64>();
        let of_column = |column| {
            cells.iter().filter(|cell| cell.1 == Some(column)).map(|cell| cell.2).sum::<u64>()
        };
        assert_eq!(([0, 1, 2, 3].map(of_row), [0, 1, 2].map(of_column)), (rows, columns));
        assert_eq!(spread(&[5], Vec::new()), [(0, None, 5)]);
    }
}
