//! Turns StableHLO bytecode of any version into a portable artifact, op for op: `to_artifact IN OUT`.

use std::error::Error;
use std::fs::{self, File};

use litemill_stablehlo::{read_bytecode, write_artifact};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, output] = &Vec::from_iter(std::env::args())[..] else { return Err("usage: IN OUT".into()) };
    let module = read_bytecode(fs::read(input)?.into())?;
    Ok(write_artifact(&module, &mut File::create(output)?)?)
}
