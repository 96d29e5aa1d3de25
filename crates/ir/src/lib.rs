//! The intermediate representation that every format is read into and written from.
//!
//! A [`Module`] holds functions, each a [`Graph`] of core ops ([`ops`]) and [`Foreign`] ones. A dialect gives its ops
//! meaning by lifting them into the core during a [`rebuild`]; all analysis is written once, on the core, against the
//! [`Builder`].

pub mod allowed;
mod attr;
mod builder;
mod cost;
mod dialect;
mod dim;
mod error;
mod eval;
pub mod flatbuffer;
mod graph;
mod infer;
mod lifts;
mod module;
mod op;
pub mod ops;
mod quantization;
mod rebuild;
pub mod recipes;
mod types;
mod verify;

pub use attr::{Attr, AttrValue, Attrs, Real};
pub use builder::{Builder, Lower, Operand, Val};
pub use cost::Cost;
pub use dialect::{Dialect, Dialects, Role, Supposing};
pub use dim::{Atom, Dim, MAX_SIZE, Symbol, Term};
pub use error::{Context, Error, Fault, Loc, Result};
pub use eval::{Evaluator, Observer};
pub use graph::{Block, Graph, Node, Place, Value, ValueMap};
pub use infer::{Infer, MAX_RANK, RegionType, broadcast_shapes};
pub use lifts::Results;
pub use module::{BLOCKS, FUNCTION_TYPE, Function, Layout, Member, Module, NO_BODY, SUCCESSORS, Signature, Variable};
pub use op::{CoreOp, Effect, Foreign, Op, OpKind, Spelled};
pub use quantization::Quantization;
pub use rebuild::{MAX_NODES, Refusal, Site, Step, Traces, Translate, Visit, probe, rebuild, refusals};
pub use types::{ElementType, Shape, Type};
pub use verify::{verify, verify_returns, verify_structure};
