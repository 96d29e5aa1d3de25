//! Reads a module from text.

mod attrs;
mod constants;
mod cursor;
mod function;
mod types;

use litemill_ir::{Attrs, Loc, Module, Node, Result, Variable, verify};
use rustc_hash::FxHashMap;

use crate::spelling;
pub use cursor::Cursor;
use cursor::Location;
pub use function::{Parsed, Parser};

/// Reads what follows an op's name, if the op has a syntax of its own. It is told how many results are named.
pub type Syntax = fn(&mut Parser, &str, usize) -> Option<Result<Parsed>>;

/// Parses and verifies a module. An error carries its line and column.
pub fn parse(text: &str, syntax: Syntax) -> Result<Module> {
    parse_from(Cursor::new(text, 1), syntax)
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

pub fn parse_parts(text: &str, syntax: Syntax) -> impl Iterator<Item = Result<Module>> {
    parts(text).map(move |(lines_before, part)| parse_from(Cursor::new(part, lines_before as u32 + 1), syntax))
}

/// Parses a dictionary of attributes, with its braces.
pub fn parse_attrs(text: &str) -> Result<Attrs> {
    Cursor::new(text, 1).dict()
}

fn parse_from(cursor: Cursor, syntax: Syntax) -> Result<Module> {
    let mut file =
        File { cursor, syntax, module: Module::default(), locations: FxHashMap::default(), located: Vec::new() };
    while file.cursor.peek().is_some() {
        file.item()?;
    }
    let File { mut module, locations, located, .. } = file;
    for (function, node, alias) in located {
        if let Some(Location::Name(name)) = locations.get(alias) {
            module.functions[function].graph[node].loc = Loc::Name(name.clone());
        }
    }
    verify(&module).map(|()| module)
}

struct File<'t> {
    cursor: Cursor<'t>,
    syntax: Syntax,
    module: Module,
    /// The locations that have aliases, and the nodes of each function that use one, often before it is defined.
    locations: FxHashMap<&'t str, Location<'t>>,
    located: Vec<(usize, Node, &'t str)>,
}

impl File<'_> {
    fn item(&mut self) -> Result<()> {
        let (start, cursor) = (self.cursor.loc(), &mut self.cursor);
        match cursor.peek() {
            Some(b'!' | b'#') => self.alias(),
            // Resources are read when a constant needs one.
            _ if cursor.eat("{-#") => cursor.skip_to_close(),
            _ if cursor.eat_word("module") || cursor.eat_word("builtin.module") => self.module(),
            _ if cursor.eat("\"builtin.module\"()") => self.generic_module(),
            _ if cursor.eat_word("func.func") => self.function(false),
            _ if cursor.eat("\"func.func\"()") => self.function(true),
            _ if cursor.eat(&format!("\"{}\"()", spelling::VARIABLE)) => self.variable(),
            // How a model is spread over devices means nothing on one.
            _ if cursor.eat_word("sdy.mesh") || cursor.eat("\"sdy.mesh\"") => {
                cursor.take_while(|byte| !matches!(byte, b'\r' | b'\n'));
                Ok(())
            }
            _ => Err(cursor.expected("a function")),
        }
        .map_err(|error| error.at(&start))
    }

    fn alias(&mut self) -> Result<()> {
        let cursor = &mut self.cursor;
        let name = cursor.verbatim("a name")?;
        cursor.expect("=")?;
        if let Some(location) = cursor.location()? {
            self.locations.insert(name, location);
        } else {
            let meaning = cursor.attr()?;
            cursor.aliases.insert(name, meaning);
        }
        Ok(())
    }

    fn module(&mut self) -> Result<()> {
        let name = if self.cursor.peek() == Some(b'@') { Some(self.cursor.symbol()?) } else { None };
        self.module.attrs = self.cursor.attributes()?;
        name.into_iter().for_each(|name| self.module.attrs.set(spelling::NAME, name));
        self.items()?;
        self.cursor.location().map(drop)
    }

    fn generic_module(&mut self) -> Result<()> {
        let mut attrs = self.cursor.properties()?;
        self.cursor.expect("(")?;
        self.items()?;
        self.cursor.expect(")")?;
        self.cursor.end_generic(&mut attrs)?;
        self.module.attrs = attrs;
        self.cursor.location().map(drop)
    }

    fn items(&mut self) -> Result<()> {
        self.cursor.expect("{")?;
        self.cursor.descend()?;
        while !self.cursor.eat("}") {
            self.item()?;
        }
        self.cursor.ascend();
        Ok(())
    }

    fn function(&mut self, generic: bool) -> Result<()> {
        let mut parser = Parser::new(&mut self.cursor, self.syntax);
        let function = if generic { parser.generic_function() } else { parser.function() }?;
        let index = self.module.functions.len();
        self.located.extend(parser.located.into_iter().map(|(node, alias)| (index, node, alias)));
        self.module.functions.extend(function);
        self.cursor.location().map(drop)
    }

    fn variable(&mut self) -> Result<()> {
        let mut attrs = Attrs::default();
        self.cursor.end_generic(&mut attrs)?;
        let initial = attrs.get("value")?;
        self.module.variables.push(Variable { name: attrs.get("name")?, ty: attrs.get("type")?, initial });
        Ok(())
    }
}
