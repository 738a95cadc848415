//! Finds the frames of a caller whose call site was not kept, or only in part.

use super::{Frame, Frames};
use std::rc::Rc;
use wasm_tally_profile::{FrameId, FunctionId, Offset};

impl Frames<'_> {
    /// Returns the frames that all of `caller`'s calls of `callee` share, outermost first. With a
    /// `site`, only the calls in the same inlined functions as that one count.
    pub fn at_call(
        &self,
        caller: FunctionId,
        callee: FrameId,
        site: Option<Offset>,
    ) -> Rc<[Frame]> {
        if self.source.is_none() {
            return [FrameId::Function(caller).into()].into();
        }
        let known = self.known.borrow().calls.get(&(caller, callee, site)).cloned();
        known.unwrap_or_else(|| {
            let marked = site.map(|_| self.at(caller, site));
            let is_alike = |frames: &Vec<Frame>| {
                marked.as_ref().is_none_or(|marked| {
                    marked.iter().map(|each| each.id).eq(frames.iter().map(|each| each.id))
                })
            };
            let candidates =
                self.sites_of(caller, callee).into_iter().map(|site| self.at(caller, Some(site)));
            let frames: Rc<[_]> = candidates
                .filter(is_alike)
                .reduce(shared)
                .unwrap_or_else(|| self.at(caller, site))
                .into();
            self.known.borrow_mut().calls.insert((caller, callee, site), frames.clone());
            frames
        })
    }

    /// Returns the sites that called `callee`, or else those that may have led to it.
    fn sites_of(&self, caller: FunctionId, callee: FrameId) -> Vec<Offset> {
        let Some(method) = self.profile.method(caller.0, caller.1) else { return Vec::new() };
        let callee = match callee {
            FrameId::Function((module, callee)) => Some(callee).filter(|_| module == caller.0),
            _ if callee.is_script(self.profile) => {
                self.profile.interpreters().get(&caller.0).and_then(|interpreter| interpreter.eval)
            }
            FrameId::External(_) => None,
            _ => return Vec::new(),
        };
        let mut sites: Vec<_> =
            method.callees().filter(|call| Some(call.1) == callee).map(|call| call.0).collect();
        let is_unseen = |target| match target {
            Some(target) => sites.is_empty() && self.profile.method(caller.0, target).is_none(),
            None => sites.is_empty() || method.call_sites().is_none(),
        };
        let calls = method.edges().into_iter().flat_map(|edges| edges.calls());
        let others: Vec<_> = calls
            .filter(|call| call.count > 0 && is_unseen(call.callee))
            .map(|call| call.offset)
            .collect();
        sites.extend(others);
        sites
    }
}

fn shared(a: Vec<Frame>, b: Vec<Frame>) -> Vec<Frame> {
    let pairs = a.into_iter().zip(b).take_while(|(a, b)| a.id == b.id);
    pairs.map(|(a, b)| if a == b { a } else { a.id.into() }).collect()
}
