//! TF1's stacks, in which the gradient of a loop finds what each step computed.
//!
//! No value flows from a push to a pop, so a stack is two variables: the elements end to end, and their shapes.

use litemill_ir::Type;
use smol_str::{SmolStr, format_smolstr};

use super::prelude::*;
use super::state::{change, handle, name_of, read, write};

fn shapes<'b>(stack: Val<'b>) -> Result<Val<'b>> {
    Ok(stack.builder().emit(Handle { name: format_smolstr!("{}/shapes", name_of(stack)?) }, &[]))
}

fn open<'b>(n: &Node<'_, 'b>) -> Result<Val<'b>> {
    ensure!(n.attr::<SmolStr>("stack_name")?.is_empty(), Unsupported: "a stack with a name is not supported");
    let stack = handle(n)?;
    for (variable, dtype) in [(stack, n.attr("elem_type")?), (shapes(stack)?, DType::I32)] {
        let empty = Tensor::scalar(dtype, 0).broadcast(&[0]);
        n.state.declare_variable(name_of(variable)?, Type::tensor(dtype, [Dim::Unknown]), empty.clone());
        write(n, variable, n.b.constant(empty))?;
    }
    Ok(stack)
}

/// Takes the last `count` numbers off a variable.
fn take<'b>(n: &Node<'_, 'b>, variable: Val<'b>, count: Dim) -> Result<Val<'b>> {
    let all = read(n, variable)?;
    let kept = all.count() - &count;
    write(n, variable, all.narrow(0, 0, &kept))?;
    Ok(all.narrow(0, kept, count))
}

lifts!(match op {
    StackV2 => |n, [_]| open(n)?,
    StackPushV2 => |n, [stack, item]| {
        n.state.stack_element(name_of(stack)?, Some(item.ty()))?;
        for (variable, numbers) in [(stack, item.flatten()), (shapes(stack)?, n.b.dims(&item.shape()))] {
            change(n, variable, |old| Ok(n.b.concat(&[old, numbers], 0)))?;
        }
        item
    },
    StackPopV2 => |n, [stack]| {
        let element = n.state.stack_element(name_of(stack)?, None)?;
        let sizes = take(n, shapes(stack)?, element.dims().count().into())?.to_sizes();
        let shape =
            Vec::from_iter(element.dims().zip(sizes).map(|(own, size)| own.as_const().map_or(size, Dim::Const)));
        take(n, stack, shape.iter().product())?.reshape(&shape)
    },
    StackCloseV2 => |_, [_]| (),
});
