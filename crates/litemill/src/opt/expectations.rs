//! Comments that say which diagnostics a file should get: `// expected-error @+1 {{part of the message}}`.

use std::sync::LazyLock;

use litemill_ir::{Error, Loc, Result, error};
use regex_lite::Regex;

use super::diagnostics::{Diagnostic, Severity};

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"expected-(error|warning|remark|note)(-re)? *(?:@ *([+-][0-9]+|above|below|unknown))? *\{\{(.*)\}\}\s*$";
    Regex::new(pattern).expect("the pattern is valid")
});

struct Expectation {
    severity: Severity,
    /// Absent for a diagnostic that has no line.
    line: Option<i64>,
    message: Regex,
    /// What to report if nothing meets it.
    unmet: Error,
}

/// An error for each diagnostic that the text does not expect, and for each that it expects in vain.
pub fn surprises(text: &str, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let errors = read(text).map_or_else(|error| vec![error], |expected| compare(expected, diagnostics));
    errors.into_iter().map(|cause| Diagnostic { severity: Severity::Error, cause }).collect()
}

fn compare(mut expected: Vec<Expectation>, diagnostics: Vec<Diagnostic>) -> Vec<Error> {
    expected.sort_by_key(|own| own.line);
    let (mut met, mut errors) = (vec![false; expected.len()], Vec::new());
    for Diagnostic { severity, cause } in diagnostics {
        let line = if let Loc::Line { line, .. } = cause.loc { Some(line.into()) } else { None };
        let on_line = (expected.partition_point(|own| own.line < line)..expected.len())
            .take_while(|&index| expected[index].line == line);
        let meets =
            |&index: &usize| expected[index].severity == severity && expected[index].message.is_match(&cause.message);
        match on_line.filter(meets).min_by_key(|&index| met[index]) {
            Some(index) => met[index] = true,
            None => errors.push(error!("unexpected {}: {}", severity.keyword(), cause.message).at(&cause.loc)),
        }
    }
    errors.extend(expected.into_iter().zip(met).filter(|(_, met)| !met).map(|(own, _)| own.unmet));
    errors
}

fn read(text: &str) -> Result<Vec<Expectation>> {
    let comments = Vec::from_iter(text.lines().map(|line| line.contains("expected-").then(|| COMMENT.captures(line))?));
    let is_code = |index: &usize| comments[*index].is_none();
    let each = comments.iter().enumerate().filter_map(|(index, comment)| {
        let comment = comment.as_ref()?;
        let (severity, wanted) = (Severity::from_keyword(comment[1].as_bytes())?, &comment[4]);
        let target = match comment.get(3).map(|place| place.as_str()) {
            None => Some(index as i64),
            Some("above") => (0..index).rfind(is_code).map(|index| index as i64),
            Some("below") => (index..comments.len()).find(is_code).map(|index| index as i64),
            Some(offset) => offset.parse::<i32>().ok().map(|offset| index as i64 + i64::from(offset)),
        };
        let loc = Loc::Line { line: index as u32 + 1, column: comment.get(0)?.start() as u32 + 1 };
        let pattern = if comment.get(2).is_some() { with_patterns(wanted) } else { regex_lite::escape(wanted) };
        let unmet = error!("the expected {} \"{wanted}\" was not produced", severity.keyword()).at(&loc);
        let message = Regex::new(&pattern).map_err(|cause| error!("the pattern is not valid: {cause}").at(&loc));
        Some(message.map(|message| Expectation { severity, line: target.map(|index| index + 1), message, unmet }))
    });
    each.collect()
}

/// Text that is literal but for the patterns in double braces.
fn with_patterns(text: &str) -> String {
    let pieces = text.split("{{").map(|piece| match piece.rsplit_once("}}") {
        Some((pattern, literal)) => format!("(?:{pattern}){}", regex_lite::escape(literal)),
        None => regex_lite::escape(piece),
    });
    pieces.collect()
}
