//! Follows the syntax tree: lists, pipelines, blocks, assignments and redirections.

use std::sync::Arc;

use shuck_ast::{
    ArrayElem, Assignment, AssignmentValue, BinaryOp, Command, CompoundCommand, DeclOperand, Heredoc, HeredocBodyPart,
    Redirect, RedirectKind, RedirectTarget, Stmt, StmtSeq, StmtTerminator,
};
use shuck_parser::parser::Parser;

use super::escapes::unescape;
use super::words::text_at;
use super::{Output, Shell, UNKNOWN, Word, joined};
use crate::rules::step::{Access, Step, Unreadable};

/// What a statement's redirections come to.
#[derive(Default)]
struct Redirections {
    step: Step,
    input: Option<String>,
    /// The file that takes the output, and whether it is appended to.
    output: Option<(Word, bool)>,
}

impl Shell {
    pub(super) fn sequence(&mut self, sequence: &StmtSeq, source: &str, input: &str) -> Output {
        sequence.iter().map(|statement| self.statement(statement, source, input)).collect()
    }

    fn statement(&mut self, statement: &Stmt, source: &str, input: &str) -> Output {
        let Redirections { mut step, input: redirected, output: file } =
            self.redirections(&statement.redirects, source)?;
        let input = redirected.as_deref().unwrap_or(input);
        let was_forked = self.is_forked;
        self.is_forked |= matches!(statement.terminator, Some(StmtTerminator::Background(_)));
        let output = if let Command::Simple(command) = &statement.command {
            let mut argv = Vec::new();
            for word in [&command.name].into_iter().chain(&command.args) {
                self.fields(word, source, &mut argv)?;
            }
            for assignment in &command.assignments {
                step.texts.push(self.assign(assignment, source)?);
            }
            self.command(argv, input, step)?
        } else {
            let output = self.construct(&statement.command, source, input)?;
            if !step.paths.is_empty() {
                self.steps.push(Step {
                    argv: Some(Vec::new()),
                    is_incidental: true,
                    texts: vec![output.clone()],
                    ..step
                });
            }
            output
        };
        self.is_forked = was_forked;
        let Some((file, appends)) = file else { return Ok(output) };
        self.write(&file, &output, appends);
        Ok(String::new())
    }

    fn construct(&mut self, command: &Command, source: &str, input: &str) -> Output {
        match command {
            Command::Binary(binary) => {
                // A chain leans left and can be a thousand links long, so it is unrolled without recursion.
                let is_pipe = |op| matches!(op, BinaryOp::Pipe | BinaryOp::PipeAll);
                let (mut links, mut first) = (vec![&*binary.right], &*binary.left);
                while let Command::Binary(inner) = &first.command
                    && is_pipe(inner.op) == is_pipe(binary.op)
                    && first.redirects.is_empty()
                {
                    links.push(&inner.right);
                    first = &inner.left;
                }
                links.push(first);
                links.reverse();
                if is_pipe(binary.op) {
                    return self.pipeline(&links, source, input);
                }
                return links.into_iter().map(|link| self.statement(link, source, input)).collect();
            }
            Command::Compound(compound) => return self.compound(compound, source, input),
            Command::Decl(clause) => {
                let mut step = Step { argv: Some(vec![Word::plain(clause.variant.as_str())]), ..Step::default() };
                for assignment in &clause.assignments {
                    self.assign(assignment, source)?;
                }
                for operand in &clause.operands {
                    let text = match operand {
                        DeclOperand::Assignment(assignment) => {
                            step.is_incidental = true;
                            format!("{}={}", assignment.target.name, self.assign(assignment, source)?)
                        }
                        DeclOperand::Flag(word) | DeclOperand::Dynamic(word) => self.value(word, source)?,
                        DeclOperand::Name(variable) => variable.name.to_string(),
                    };
                    step.argv.get_or_insert_default().push(Word::plain(text));
                }
                self.steps.push(step);
            }
            Command::Function(function) => {
                for name in function.static_names() {
                    self.entered.push(name.to_string());
                    let was_forked = std::mem::take(&mut self.is_forked);
                    self.subshell(|shell| shell.statement(&function.body, source, ""))?;
                    self.is_forked = was_forked;
                    self.entered.pop();
                    self.functions.insert(name.to_string(), text_at(source, function.body.span).to_owned());
                }
            }
            Command::AnonymousFunction(function) => return self.statement(&function.body, source, input),
            Command::Builtin(builtin) => self.effects(text_at(source, builtin_span(builtin)))?,
            Command::Simple(_) => {}
        }
        Ok(String::new())
    }

    fn pipeline(&mut self, stages: &[&Stmt], source: &str, input: &str) -> Output {
        let was_forked = std::mem::replace(&mut self.is_forked, true);
        let (first, mut flowing, mut texts) = (self.steps.len(), input.to_owned(), Vec::new());
        for stage in stages {
            let before = self.steps.len();
            flowing = self.subshell(|shell| shell.statement(stage, source, &flowing))?;
            texts.extend(
                self.steps[before..].iter().find(|step| !step.words().is_empty()).map(|step| joined(step.words())),
            );
        }
        self.is_forked = was_forked;
        let text: Arc<str> = texts.join(" | ").into();
        for step in &mut self.steps[first..] {
            step.pipeline.get_or_insert_with(|| text.clone());
        }
        Ok(flowing)
    }

    fn compound(&mut self, compound: &CompoundCommand, source: &str, input: &str) -> Output {
        let bodies: Vec<&StmtSeq> = match compound {
            CompoundCommand::Subshell(body) => return self.subshell(|shell| shell.sequence(body, source, input)),
            CompoundCommand::BraceGroup(body) => vec![body],
            CompoundCommand::If(command) => {
                let others = command.elif_branches.iter().flat_map(|(condition, body)| [condition, body]);
                [&command.condition, &command.then_branch]
                    .into_iter()
                    .chain(others)
                    .chain(&command.else_branch)
                    .collect()
            }
            CompoundCommand::While(command) => vec![&command.condition, &command.body],
            CompoundCommand::Until(command) => vec![&command.condition, &command.body],
            CompoundCommand::For(command) => {
                let name = command.targets.first().and_then(|target| target.name.as_ref()).map_or("", |name| name);
                return self.each(name, command.words.as_deref().unwrap_or_default(), &command.body, source, input);
            }
            CompoundCommand::Select(command) => {
                return self.each(&command.variable, &command.words, &command.body, source, input);
            }
            CompoundCommand::Foreach(command) => {
                return self.each(&command.variable, &command.words, &command.body, source, input);
            }
            CompoundCommand::Case(command) => {
                self.value(&command.word, source)?;
                for pattern in command.cases.iter().flat_map(|case| &case.patterns) {
                    self.effects(text_at(source, pattern.span))?;
                }
                command.cases.iter().map(|case| &case.body).collect()
            }
            CompoundCommand::ArithmeticFor(command) => {
                for span in [command.init_span, command.condition_span, command.step_span].into_iter().flatten() {
                    self.effects(text_at(source, span))?;
                }
                vec![&command.body]
            }
            CompoundCommand::Arithmetic(command) => {
                return self.effects(text_at(source, command.span)).map(|()| String::new());
            }
            CompoundCommand::Conditional(command) => return self.conditional(text_at(source, command.span)),
            CompoundCommand::Time(command) => {
                return command.command.iter().map(|timed| self.statement(timed, source, input)).collect();
            }
            CompoundCommand::Coproc(command) => return self.statement(&command.body, source, input),
            CompoundCommand::Repeat(command) => vec![&command.body],
            CompoundCommand::Always(command) => vec![&command.body, &command.always_body],
        };
        bodies.into_iter().map(|body| self.sequence(body, source, input)).collect()
    }

    /// `[[ … ]]`, of which only the substitutions and the files that it tests for matter.
    fn conditional(&mut self, text: &str) -> Output {
        self.effects(text)?;
        let words = text.split_whitespace().map(|word| Word::plain(word.trim_matches(['"', '\''])));
        self.command(words.collect(), "", Step::default())
    }

    fn each(&mut self, name: &str, words: &[shuck_ast::Word], body: &StmtSeq, source: &str, input: &str) -> Output {
        let mut values = Vec::new();
        for word in words {
            self.fields(word, source, &mut values)?;
        }
        let mut output = String::new();
        for value in values.iter().map(|value| value.text.clone()).chain(values.is_empty().then(|| UNKNOWN.into())) {
            let is_last = !self.may_replay();
            self.scope.variables.insert(name.to_owned(), if is_last { UNKNOWN.into() } else { value });
            self.spend(body.span.end.offset().saturating_sub(body.span.start.offset()))?;
            output += &self.sequence(body, source, input)?;
            if is_last {
                break;
            }
        }
        Ok(output)
    }

    /// Returns the value. An array is kept as its elements with spaces between them.
    fn assign(&mut self, assignment: &Assignment, source: &str) -> Output {
        let name = assignment.target.name.as_str();
        self.effects(assignment.target.subscript.as_ref().map_or("", |subscript| text_at(source, subscript.span())))?;
        let mut value = if assignment.append { self.variable(name)? } else { String::new() };
        match &assignment.value {
            AssignmentValue::Scalar(word) => value += &self.value(word, source)?,
            AssignmentValue::Compound(array) => {
                for element in &array.elements {
                    let (ArrayElem::Sequential(element)
                    | ArrayElem::Keyed { value: element, .. }
                    | ArrayElem::KeyedAppend { value: element, .. }) = element;
                    value.extend([if value.is_empty() { "" } else { " " }, &self.value(&element.word, source)?]);
                }
            }
        }
        self.scope.variables.insert(name.to_owned(), value.clone());
        Ok(value)
    }

    fn redirections(&mut self, redirects: &[Redirect], source: &str) -> Result<Redirections, Unreadable> {
        let mut all = Redirections::default();
        for Redirect { kind, fd, target, .. } in redirects {
            let word = match target {
                RedirectTarget::Heredoc(document) => {
                    all.input = Some(self.document(document, source)?);
                    continue;
                }
                RedirectTarget::Word(word) if *kind == RedirectKind::HereString => {
                    all.input = Some(self.value(word, source)?);
                    continue;
                }
                RedirectTarget::Word(word) => word,
            };
            let mut files = Vec::new();
            self.fields(word, source, &mut files)?;
            let is_descriptor = |file: &Word| file.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
            for file in files {
                match kind {
                    RedirectKind::DupInput => {}
                    RedirectKind::DupOutput if is_descriptor(&file) => {}
                    RedirectKind::Input | RedirectKind::ReadWrite => {
                        self.add_path(&mut all.step, &file, Access::Read);
                        all.input = Some(self.read(&file)?);
                    }
                    _ => {
                        self.add_path(&mut all.step, &file, Access::Write);
                        if fd.is_none_or(|fd| fd == 1) {
                            all.output = Some((file, *kind == RedirectKind::Append));
                        }
                    }
                }
            }
        }
        Ok(all)
    }

    fn document(&mut self, document: &Heredoc, source: &str) -> Output {
        let written = text_at(source, document.body.span);
        if !document.delimiter.expands_body || !written.contains(['$', '`', '\\']) {
            return Ok(written.to_owned());
        }
        if document.delimiter.strip_tabs {
            // The positions within a `<<-` document are off by its tabs, so it is read again as a plain one.
            let plain = format!(":<<{UNKNOWN}\n{written}\n{UNKNOWN}\n");
            let parsed = Parser::new(&plain).parse();
            let document = parsed.file.body.first().and_then(|statement| statement.redirects.first()?.heredoc());
            return self.document(document.ok_or(Unreadable::Depth)?, &plain);
        }
        let expand = |part: &shuck_ast::HeredocBodyPartNode| {
            let written = text_at(source, part.span);
            match &part.kind {
                HeredocBodyPart::Literal(_) => Ok(unescape(written, |c| "$`\\".contains(c))),
                HeredocBodyPart::Variable(name) => self.variable(name),
                // Prose between backquotes is an error to the shell too, but it writes the document all the same.
                HeredocBodyPart::CommandSubstitution { .. } => self.leniently(|shell| shell.substitution(written)),
                HeredocBodyPart::Parameter(parameter) => self.parameter(parameter, written, source),
                HeredocBodyPart::ArithmeticExpansion { .. } => {
                    self.effects(written.get(2..).unwrap_or_default()).map(|()| UNKNOWN.into())
                }
            }
        };
        document.body.parts.iter().map(expand).collect()
    }
}

fn builtin_span(builtin: &shuck_ast::BuiltinCommand) -> shuck_ast::Span {
    use shuck_ast::BuiltinCommand::{Break, Continue, Exit, Return};
    match builtin {
        Break(command) => command.span,
        Continue(command) => command.span,
        Return(command) => command.span,
        Exit(command) => command.span,
    }
}
