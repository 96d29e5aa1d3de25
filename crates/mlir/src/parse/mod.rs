//! Reads a module from text.

mod ahead;
mod attrs;
mod constants;
mod cursor;
mod function;
mod locations;
mod op;
mod region;
mod repeats;
mod scope;
mod types;
mod verbatim;

use litemill_ir::{Attrs, Function, Graph, Member, Module, Result, Variable, verify};

use crate::{Syntax, spelling};
pub use cursor::Cursor;
pub use op::Parsed;
pub use region::Parser;

/// Parses and verifies a module. An error carries its line and column.
pub fn parse(text: &str, syntax: &[Syntax]) -> Result<Module> {
    parse_unverified(text, syntax).and_then(verified)
}

/// The same, for a caller that verifies the module itself.
pub fn parse_unverified(text: &str, syntax: &[Syntax]) -> Result<Module> {
    file(Cursor::new(text, 1), syntax)
}

fn file(mut cursor: Cursor, syntax: &[Syntax]) -> Result<Module> {
    let mut module = members(&mut cursor, syntax, |cursor| cursor.peek().is_none())?;
    // A file is a module, unless it holds one and nothing else.
    if module.layout.order == [Member::Module] && module.variables.is_empty() {
        module = module.modules.remove(0);
    }
    module.layout.properties = cursor.known_properties;
    Ok(module)
}

/// The parts of a file of tests, each with the number of lines before it. Lines of `// -----` separate them.
pub fn parts(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let line_of = |mark: usize| text[..mark].trim_end_matches([' ', '\t']).strip_suffix('\n').map(str::len);
    let marks = memchr::memmem::find_iter(text.as_bytes(), "// -----").filter_map(line_of).chain([text.len()]);
    marks.scan((0, 0), move |(start, lines), end| {
        let part = &text[std::mem::replace(start, end)..end];
        Some((std::mem::replace(lines, *lines + memchr::memchr_iter(b'\n', part.as_bytes()).count()), part))
    })
}

pub fn parse_parts(text: &str, syntax: &[Syntax]) -> impl Iterator<Item = Result<Module>> {
    parts(text).map(move |(before, part)| file(Cursor::new(part, before as u32 + 1), syntax).and_then(verified))
}

/// Parses a dictionary of attributes, with its braces.
pub fn parse_attrs(text: &str) -> Result<Attrs> {
    Cursor::new(text, 1).dict()
}

fn verified(module: Module) -> Result<Module> {
    verify(&module).map(|()| module)
}

fn members(cursor: &mut Cursor, syntax: &[Syntax], is_at_end: fn(&mut Cursor) -> bool) -> Result<Module> {
    let (mut module, mut parser) = (Module::default(), Parser::new(cursor, syntax));
    while !is_at_end(&mut parser) {
        if let Some(functions) = parser.functions_ahead(syntax) {
            module.layout.order.extend(functions.iter().map(|_| Member::Function));
            module.functions.extend(functions);
            continue;
        }
        let start = parser.loc();
        let member = member(&mut parser, syntax, &mut module).map_err(|error| error.at(&start))?;
        module.layout.order.extend(member);
    }
    module.ops = parser.finish()?;
    Ok(module)
}

fn member(p: &mut Parser, syntax: &[Syntax], module: &mut Module) -> Result<Option<Member>> {
    let member = if matches!(p.peek(), Some(b'!' | b'#')) {
        return p.alias().map(|()| None);
    } else if p.eat("{-#") {
        // Resources are read when a constant needs one.
        return p.skip_to_close().map(|()| None);
    } else if let Some(function) = function(p, syntax)? {
        module.functions.push(function);
        return Ok(Some(Member::Function));
    } else if p.eat_word("module") || p.eat_word("builtin.module") {
        let attrs = p.module_header()?;
        module.modules.push(Module { attrs, ..body(p, syntax)? });
        Some(Member::Module)
    } else if eat_generic(p, "\"builtin.module\"")? {
        let mut attrs = p.properties()?;
        let inner = p.bracketed(|p| body(p, syntax))?;
        p.end_generic(&mut attrs)?;
        module.modules.push(Module { attrs, ..inner });
        Some(Member::Module)
    } else if eat_generic(p, spelling::QUOTED_VARIABLE)? {
        let mut attrs = Attrs::default();
        p.end_generic(&mut attrs)?;
        let initial = attrs.get("value")?;
        module.variables.push(Variable { name: attrs.get("name")?, ty: attrs.get("type")?, initial });
        None
    } else {
        return p.node(Graph::ENTRY).map(|_| Some(Member::Op));
    };
    p.location().map(|_| member)
}

/// Reads a function, if one comes next.
fn function(cursor: &mut Cursor, syntax: &[Syntax]) -> Result<Option<Function>> {
    let start = cursor.loc();
    let function = if cursor.eat_word("func.func") {
        Parser::new(cursor, syntax).function(start)?
    } else if eat_generic(cursor, "\"func.func\"")? {
        Parser::new(cursor, syntax).generic_function(start)?
    } else {
        return Ok(None);
    };
    cursor.location().map(|_| Some(function))
}

/// Passes the start of an op in the generic form that has no operands.
fn eat_generic(cursor: &mut Cursor, quoted: &str) -> Result<bool> {
    if cursor.eat(quoted) { cursor.expect_all(&["(", ")"]).map(|()| true) } else { Ok(false) }
}

fn body(cursor: &mut Cursor, syntax: &[Syntax]) -> Result<Module> {
    cursor.expect("{")?;
    cursor.descend()?;
    if cursor.peek() == Some(b'^') {
        cursor.label()?;
        cursor.expect(":")?;
    }
    members(cursor, syntax, |cursor| cursor.eat("}")).inspect(|_| cursor.ascend())
}
