//! Watches the processes that a command starts, whoever starts them, through Linux's `/proc`.

use super::process::{Process, is_confined, name_of};
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(super) struct Descendants {
    /// The variable, as `NAME=VALUE`, that a process of this recording has.
    settings: String,
    /// Where a recorder writes, which only its owner and root can.
    folder: PathBuf,
    /// The ids of all processes at the last scan.
    listed: BTreeSet<u32>,
    living: HashMap<u32, Descendant>,
}

#[derive(Default)]
struct Descendant {
    program: PathBuf,
    /// They tell of a new program even where that is the same file, as between a Node and its child.
    arguments: String,
    /// A process shows no variables while it begins or ends, so that takes a second look.
    had_no_variables: bool,
    is_described: bool,
}

impl Descendants {
    /// Call it before the command is started.
    #[expect(unsafe_code)]
    pub fn watch(settings: String, folder: PathBuf) -> Self {
        // An orphan then becomes our child, and so stays a descendant.
        // SAFETY: the call takes no pointers.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
        Self { settings, folder, listed: list_processes(), living: HashMap::new() }
    }

    /// Returns those that have begun a program since the last scan. `child` is the command's id.
    pub fn scan(&mut self, child: u32) -> Vec<Process> {
        let listed = list_processes();
        for &id in listed.difference(&self.listed) {
            let is_ours = |&id: &u32| id == std::process::id() || self.living.contains_key(&id);
            // Ids wrap round, so a parent may come later in the list.
            if std::iter::successors(parent_of(id), |&id| parent_of(id)).any(|id| is_ours(&id)) {
                self.living.insert(id, Descendant::default());
            }
        }
        self.living.retain(|id, _| listed.contains(id));
        self.listed = listed;

        let mut begun = Vec::new();
        for (&id, descendant) in &mut self.living {
            let Some(program) = program_of(id) else {
                descendant.is_described = false;
                if id != child {
                    reap(id);
                }
                continue;
            };
            let arguments = read(id, "cmdline").unwrap_or_default();
            if (&descendant.program, &descendant.arguments) != (&program, &arguments) {
                *descendant = Descendant { program, arguments, ..Descendant::default() };
            }
            if !descendant.is_described
                && let Some(process) = descendant.describe(id, &self.settings, &self.folder)
            {
                descendant.is_described = true;
                begun.push(process);
            }
        }
        begun
    }

    /// Returns those that ran at the last scan.
    pub fn living(&self) -> Vec<Process> {
        let running = self.living.iter().filter(|(id, _)| program_of(**id).is_some());
        let describe = |(&id, descendant): (&u32, &Descendant)| Process {
            id,
            program: descendant.program.to_string_lossy().into_owned(),
            first_argument: None,
            has_recorder: true,
        };
        running.map(describe).collect()
    }
}

impl Descendant {
    fn describe(&mut self, id: u32, settings: &str, folder: &Path) -> Option<Process> {
        // A copy of a process, or a helper that Chromium starts, is judged with its parent.
        if is_forked(id)? || self.arguments.split(['\0', ' ']).any(is_chromium_helper) {
            return None;
        }
        let (arguments, variables) = (&self.arguments, read(id, "environ")?);
        let is_changing = arguments.is_empty()
            || program_of(id)? != self.program
            || read(id, "cmdline")? != *arguments
            || (variables.is_empty() && !std::mem::replace(&mut self.had_no_variables, true));
        if is_changing {
            return None;
        }
        let program = self.program.to_string_lossy().into_owned();
        let name = if name_of(&program) == "bun" { "BUN_OPTIONS=" } else { "NODE_OPTIONS=" };
        let options = variables.split('\0').find_map(|each| each.strip_prefix(name));
        let options = options.unwrap_or_default();
        let owner = |path: &Path| path.metadata().ok().map(|about| about.uid());
        let user = owner(Path::new(&format!("/proc/{id}/task")))?;
        Some(Process {
            id,
            program,
            first_argument: arguments.split('\0').nth(1).map(str::to_owned),
            has_recorder: options.contains(super::command::SCRIPT)
                && variables.split('\0').any(|each| each == settings)
                && (user == 0 || owner(folder).is_none_or(|owner| owner == user))
                && !is_confined(arguments.split_terminator('\0'), options),
        })
    }
}

fn read(id: u32, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).ok()?).into_owned())
}

fn list_processes() -> BTreeSet<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Returns `None` for a process that has ended.
fn program_of(id: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{id}/exe")).ok()
}

/// Returns a number of `/proc/ID/stat`, by its position after the name, which may hold anything.
fn status_field(id: u32, position: usize) -> Option<u32> {
    read(id, "stat")?.rsplit(')').next()?.split_whitespace().nth(position)?.parse().ok()
}

fn parent_of(id: u32) -> Option<u32> {
    status_field(id, 1)
}

/// Tells whether a process has yet to begin a program of its own.
fn is_forked(id: u32) -> Option<bool> {
    const PF_FORKNOEXEC: u32 = 0x40;
    Some(status_field(id, 6)? & PF_FORKNOEXEC != 0)
}

fn is_chromium_helper(argument: &str) -> bool {
    let kind = argument.strip_prefix("--type=");
    matches!(kind, Some("zygote" | "renderer" | "gpu-process" | "utility" | "broker"))
}

/// An orphan that has ended would otherwise look alive to a program that waits for it.
#[expect(unsafe_code)]
fn reap(id: u32) {
    // SAFETY: the status may be null.
    unsafe { libc::waitpid(id.cast_signed(), std::ptr::null_mut(), libc::WNOHANG) };
}
