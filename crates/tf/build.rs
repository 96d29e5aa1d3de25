//! Turns `proto/model.proto` into Rust, and keeps its descriptors for reading the text format.

use std::error::Error;
use std::path::PathBuf;

use prost::Message;
use prost_types::DescriptorProto;
use prost_types::field_descriptor_proto::Type;

/// Most functions and attributes in a file are never needed, so these stay bytes until they are.
const LAZY: [&str; 2] = [".model.Function", ".model.AttrValue"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut files = protox::compile(["model.proto"], ["proto"])?;
    files.file.iter_mut().for_each(|file| file.source_code_info = None);
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("model.bin"), files.encode_to_vec())?;
    files.file.iter_mut().flat_map(|file| &mut file.message_type).for_each(make_lazy);
    Ok(prost_build::Config::new().bytes(["."]).compile_fds(files)?)
}

fn make_lazy(message: &mut DescriptorProto) {
    for field in message.field.iter_mut().filter(|field| LAZY.contains(&field.type_name())) {
        field.set_type(Type::Bytes);
        field.type_name = None;
    }
    message.nested_type.iter_mut().for_each(make_lazy);
}
