//! Says which route a request is of. Nothing else of it is kept.

use super::vocabulary::{MAX_WORD, Vocabulary, is_word_byte};
use std::collections::HashSet;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

/// Clients choose the paths and methods, so any further ones share a row.
const MAX_ROUTES: usize = 1000;
const MAX_SEGMENTS: usize = 12;
const METHODS: &[&str] =
    &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE", "QUERY"];
const OTHER: &str = "(other)";

/// A method and a route.
pub(super) type Route = (String, String);

/// A route as a user writes it. `*`, `:name` and `{name}` stand for one segment, and a last `**` for any number.
#[derive(Clone, Debug)]
pub struct Pattern(String);

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let is_whole = |segment: &str| !segment.contains('*') || matches!(segment, "*" | "**");
        let is_well_formed = text.starts_with('/')
            && !text.contains('?')
            && !text.contains("**/")
            && segments(text).all(is_whole);
        is_well_formed.then(|| Self(text.to_owned())).ok_or(
            "write a path, with * for one whole segment and ** for the rest, such as /users/*/posts",
        )
    }
}

impl Pattern {
    fn matches(&self, path: &str) -> bool {
        let mut found = segments(path);
        for wanted in segments(&self.0) {
            let is_any = wanted == "*" || wanted.starts_with([':', '{']);
            if wanted == "**" {
                return true;
            } else if !found.next().is_some_and(|segment| is_any || segment == wanted) {
                return false;
            }
        }
        found.next().is_none()
    }
}

pub(super) struct Routes {
    patterns: Vec<Pattern>,
    vocabulary: Vocabulary,
    seen: Mutex<HashSet<Route>>,
}

impl Routes {
    pub fn new(patterns: &[Pattern], vocabulary: Vocabulary) -> Self {
        Self { patterns: patterns.to_vec(), vocabulary, seen: Mutex::default() }
    }

    /// `path` has no query string.
    pub fn find(&self, method: &str, path: &str) -> Route {
        let pattern = self.patterns.iter().find(|pattern| pattern.matches(path));
        let method = if METHODS.contains(&method) || self.is_own(method) { method } else { OTHER };
        let route = (
            method.to_owned(),
            pattern.map_or_else(|| self.guess(path), |pattern| pattern.0.clone()),
        );
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        // Guesses leave room for the routes that the user named.
        let room = if pattern.is_some() { 2 * MAX_ROUTES } else { MAX_ROUTES };
        if !seen.contains(&route) {
            if seen.len() >= room {
                return ("*".to_owned(), OTHER.to_owned());
            }
            seen.insert(route.clone());
        }
        route
    }

    /// Puts `*` in place of each segment that may be data.
    fn guess(&self, path: &str) -> String {
        let mut kept: Vec<_> = segments(path)
            .take(MAX_SEGMENTS + 1)
            .map(|each| if self.is_own(each) { each } else { "*" })
            .collect();
        kept.get_mut(MAX_SEGMENTS).into_iter().for_each(|rest| *rest = "**");
        format!("/{}", kept.join("/"))
    }

    fn is_own(&self, segment: &str) -> bool {
        is_word(segment) && self.vocabulary.contains(segment)
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Takes `users`, `v2` and `index.html`, but no number, key, address or escaped text.
fn is_word(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    segment.len() <= MAX_WORD && digits < segment.len().min(3) && segment.bytes().all(is_word_byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn routes(patterns: &[&str], text: &str) -> Routes {
        let mut vocabulary = Vocabulary::default();
        vocabulary.add_text(text.as_bytes(), |_| false);
        let patterns: Vec<_> = patterns.iter().map(|text| text.parse().unwrap()).collect();
        Routes::new(&patterns, vocabulary)
    }

    #[test]
    fn data_in_a_path_is_left_out() {
        let routes = routes(&[], "/api/v2/users/ orders items search index.html cannot 404 cart");
        for (path, route) in [
            ("", "/"),
            ("/api/v2//users/7/", "/api/v2/users/*"),
            ("/orders/123e4567-e89b-12d3-a456-426614174000/items", "/orders/*/items"),
            ("/users/ann@example.com", "/users/*"),
            ("/users/ann/404", "/users/*/*"),
            ("/search/red%20shoes/index.html", "/search/*/index.html"),
            ("/cart;jsessionid=abc", "/*"),
        ] {
            assert_eq!(routes.guess(path), route);
        }
        assert!(routes.guess(&"/api".repeat(500)).ends_with("/api/**"));
        assert_eq!(routes.find("ANN", "/").0, OTHER);
    }

    #[test]
    fn patterns_come_first_and_outlast_a_flood_of_paths() {
        let word = |number: usize| {
            number.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>()
        };
        let words: Vec<_> = (10..5000).map(word).collect();
        let routes = routes(&["/users/{name}/posts", "/static/**"], &words.join(" "));
        let found: HashSet<_> = words.iter().map(|word| routes.find("GET", word)).collect();
        assert_eq!(found.len(), MAX_ROUTES + 1);

        assert_eq!(routes.find("GET", "/users/ann/posts").1, "/users/{name}/posts");
        assert_eq!(routes.find("GET", "/static/css/site.css").1, "/static/**");
        assert_eq!(routes.find("GET", "/users/ann/posts/more").1, OTHER);
    }
}
