//! A model compiler for phones and microcontrollers.
//!
//! ```no_run
//! use std::path::Path;
//!
//! let options = litemill::Options::default();
//! let summary = litemill::convert(Path::new("saved_model"), Path::new("model.tflite"), &options)?;
//! println!("{summary}");
//! # Ok::<(), litemill::Error>(())
//! ```

mod arrays;
mod convert;
mod error;
mod feeds;
mod inputs;
pub mod inspect;
mod opt;
mod output;
mod run;
mod source;
mod verify;

pub use convert::{Dialect, Options, Summary, convert, default_target};
pub use error::Error;
pub use inputs::InputShape;
pub use litemill_tf::Selection;
pub use litemill_tflite::{Release, Runtime, Target};
pub use opt::{Pass, Pipeline};
pub use output::{Draft, refuse_to_replace};
pub use run::{Calls, Outcome, run};
pub use source::{SYNTAX, supported_ops};
pub use verify::{Against, Mismatch, Verdict, verify};
