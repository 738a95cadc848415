//! The flags that say what counts as a function.

use clap::{Args, ValueEnum};
use wasm_tally_profile::Profile;
use wasm_tally_report::{Framing, LibraryFrames, Original, Report};

#[derive(Args, Default)]
#[command(next_help_heading = "Functions")]
pub struct FramingArgs {
    /// Charge inlined code to the wasm function that holds it
    #[arg(long)]
    no_inlined: bool,

    /// Which functions of standard libraries to show; the others are charged to the line that called them [default: called]
    #[arg(long, value_enum, ignore_case = true, value_name = "WHICH")]
    library_frames: Option<LibraryArg>,

    /// Keep generic arguments and parameters in names
    #[arg(long)]
    full_names: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum LibraryArg {
    /// All of them, and inlined closures too
    All,
    /// Those that were not inlined
    Called,
    /// Only those that the program's own code did not call
    None,
}

impl FramingArgs {
    pub fn any_given(&self) -> bool {
        self.no_inlined || self.library_frames.is_some() || self.full_names
    }

    pub fn report<'a>(
        &self,
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
    ) -> Report<'a> {
        let library = match self.library_frames {
            Some(LibraryArg::All) => LibraryFrames::All,
            Some(LibraryArg::Called) | None => LibraryFrames::Called,
            Some(LibraryArg::None) => LibraryFrames::None,
        };
        let framing = Framing::default()
            .inlined(!self.no_inlined)
            .library_frames(library)
            .full_names(self.full_names);
        Report::framed(profile, original, framing)
    }
}
