//! Finds the program that a command really runs, and follows those that run others or pass text along.

use super::options::{Arguments, listed, or_here};
use super::{Shell, joined};
use crate::harness::effects::{Access, UNKNOWN, Word};
use crate::harness::paths;

/// Programs that run the rest of their arguments: their options that take a value, and the operands to skip.
const WRAPPERS: [(&str, &str, usize); 8] = [
    ("sudo doas", "-u -g -h -p -D -C --user --group --chdir", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("command builtin exec nohup setsid busybox time chronic caffeinate coproc", "-a -f", 0),
    ("nice ionice stdbuf", "-n -c -i -o -e", 0),
    ("npx bunx uvx", "-p --package --from", 0),
    ("timeout", "-k -s --signal --kill-after", 1),
    ("flock", "-w -E", 1),
    ("uv poetry pipenv bundle pnpm", "", 1),
];

/// Their arguments are text, never files.
const TEXT_ONLY: &str = "true false : test [ which type basename tr seq sleep export unset set alias";
/// They print files, or some of their input.
const FILTERS: &str = "cat tac head tail less more bat cut nl column fold fmt";
const SEARCHERS: &str = "grep egrep fgrep rg ag ack";
const DATABASE_CLIENTS: &str = "psql mysql mariadb sqlite3 sqlcmd mongo mongosh redis-cli clickhouse-client cqlsh";
const MAX_CWDS: usize = 8;

impl Shell<'_> {
    pub(super) fn run(&mut self, argv: &[Word], input: &[Word]) -> Vec<Word> {
        let Some((first, args)) = argv.split_first() else { return Vec::new() };
        let name = first.text.rsplit('/').next().unwrap_or_default().replace('\\', "").to_lowercase();
        let name = name.trim_end_matches(".exe");
        let words = args.iter().map(|word| word.text.replace('\\', ""));
        self.effects.commands.push([name.to_string()].into_iter().chain(words).collect());
        self.nested(|shell| {
            if let Some(body) = shell.functions.get(&first.text).cloned() {
                return shell.with_parameters(args, |shell| shell.script(&body, input));
            }
            match WRAPPERS.iter().find(|(names, ..)| listed(names, name)) {
                Some((_, valued, skipped)) => shell.wrapped(&Arguments::before_command(args, valued), *skipped, input),
                None => shell.program(name, args, input),
            }
        })
    }

    fn wrapped(&mut self, arguments: &Arguments, skipped: usize, input: &[Word]) -> Vec<Word> {
        if arguments.has("-v -V") && arguments.operands.len() == 1 {
            return Vec::new();
        }
        let rest = arguments.operands.iter().skip(skipped);
        let argv: Vec<_> = rest.skip_while(|word| word.text.contains('=') || word.text == "--").cloned().collect();
        self.in_folders(&arguments.values("-C -D --chdir"), |shell| shell.run(&argv, input))
    }

    fn program(&mut self, name: &str, args: &[Word], input: &[Word]) -> Vec<Word> {
        let operands = || Arguments::of(args, "").operands;
        let path = |path: &std::path::Path| vec![Word::new(path.to_string_lossy())];
        match name {
            "echo" => return args.iter().skip_while(|word| listed("-n -e -E", &word.text)).cloned().collect(),
            "printf" => {
                let lines = args.iter().skip(usize::from(args.len() > 1));
                return lines.map(|word| word.with_text(word.text.replace("\\n", "\n"))).collect();
            }
            "pwd" => return path(&self.cwds[0]),
            "mktemp" if operands().is_empty() => return path(&std::env::temp_dir().join(format!("tmp.{UNKNOWN}"))),
            "realpath" | "readlink" => return operands(),
            "dirname" => {
                let parent = |word: &Word| word.with_text(word.text.rsplit_once('/').map_or(".", |(parent, _)| parent));
                return args.iter().map(parent).collect();
            }
            "cd" | "pushd" | "popd" | "set-location" => self.change_folder(name, operands().first()),
            "read" | "mapfile" | "readarray" => {
                let names = Arguments::of(args, "-d -p -n -u").operands;
                self.variables.extend(names.into_iter().map(|name| (name.text, input.to_vec())));
            }
            "eval" => return self.script(&joined(args), input),
            "trap" => return self.subshell(|shell| shell.script(&joined(&args[..args.len().min(1)]), &[])),
            "watch" => return self.script(&joined(&Arguments::before_command(args, "-n").operands), &[]),
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "fish" | "su" | "pwsh" | "powershell" | "cmd" => {
                return self.subshell(|shell| shell.inner_shell(args, input));
            }
            "xargs" | "parallel" => return self.xargs(args, input),
            "find" => return self.find(args),
            "git" => return self.git(args, input),
            "kb" => self.kb(args),
            "cargo" if args.first().is_some_and(|word| word.text == "run") => {
                self.kb(args.splitn(2, |word| word.text == "--").nth(1).unwrap_or_default());
            }
            "ls" | "fd" | "tree" | "du" => {
                return self.listing(Arguments::of(args, "-I --ignore").operands, Vec::new());
            }
            _ if listed(TEXT_ONLY, name) => {}
            _ if listed(SEARCHERS, name) => return self.search(name, args, input),
            _ if listed(FILTERS, name) => {
                let files = Arguments::of(args, if listed("head tail", name) { "-n -c" } else { "" }).operands;
                return if files.is_empty() { input.to_vec() } else { self.contents(&files) };
            }
            _ if listed(DATABASE_CLIENTS, name) => self.database(&format!("{} {}", joined(args), joined(input))),
            _ => return self.file_program(name, args, input),
        }
        vec![Word::unknown()]
    }

    fn change_folder(&mut self, command: &str, target: Option<&Word>) {
        let target = match target {
            Some(word) if word.text != "-" => vec![word.clone()],
            None if command == "cd" => self.variable("HOME"),
            _ => self.variable("OLDPWD"),
        };
        self.variables.insert("OLDPWD".into(), self.variable("PWD"));
        let known = self.effects.touches.len();
        self.touch_all(Access::Read, &target);
        let mut cwds: Vec<_> = self.effects.touches.drain(known..).map(|touch| paths::normalize(&touch.path)).collect();
        let exists = |cwd: &std::path::PathBuf| {
            cwd.is_dir() || self.effects.changes().any(|made| paths::normalize(&made.path).starts_with(cwd))
        };
        if cwds.iter().any(exists) {
            cwds.retain(exists);
        } else {
            cwds.append(&mut self.cwds);
        }
        cwds.truncate(MAX_CWDS);
        self.cwds = cwds;
    }

    pub(super) fn in_folders(&mut self, folders: &[Word], step: impl FnOnce(&mut Self) -> Vec<Word>) -> Vec<Word> {
        if folders.is_empty() {
            return step(self);
        }
        self.subshell(|shell| {
            folders.iter().for_each(|folder| shell.change_folder("cd", Some(folder)));
            step(shell)
        })
    }

    fn with_parameters(&mut self, args: &[Word], step: impl FnOnce(&mut Self) -> Vec<Word>) -> Vec<Word> {
        self.variables.extend(["@", "*"].map(|name| (name.into(), args.to_vec())));
        self.variables.extend(args.iter().zip(1..=9).map(|(word, number)| (number.to_string(), vec![word.clone()])));
        step(self)
    }

    fn inner_shell(&mut self, args: &[Word], input: &[Word]) -> Vec<Word> {
        let is_inline = |word: &Word| {
            let flag = word.text.to_lowercase();
            listed("/c -command --command", &flag) || flag.len() <= 5 && flag.starts_with('-') && flag.contains('c')
        };
        if let Some([script, rest @ ..]) = args.splitn(2, is_inline).nth(1) {
            self.variables.insert("0".into(), rest.iter().take(1).cloned().collect());
            return self.with_parameters(rest.get(1..).unwrap_or_default(), |shell| shell.unseen(&script.text, input));
        }
        let arguments = Arguments::before_command(args, "-o");
        if arguments.operands.iter().all(|word| word.text == "-") || arguments.has("-s") {
            return self.unseen(&joined(input), &[]);
        }
        self.contents(&arguments.operands)
    }

    /// Follows a script that may have come from a download or a decoder.
    fn unseen(&mut self, script: &str, input: &[Word]) -> Vec<Word> {
        if script.trim() == UNKNOWN.to_string() {
            self.effects
                .refuse("this hands the shell a script that cannot be checked. Write out its commands instead.");
        }
        self.script(script, input)
    }

    fn xargs(&mut self, args: &[Word], input: &[Word]) -> Vec<Word> {
        let arguments = Arguments::before_command(args, "-I -J -n -P -L -d -a -s -E -j");
        self.touch_all(Access::Read, &arguments.values("-a --arg-file"));
        let marker = arguments.values("-I -J --replace").pop().map_or("{}".into(), |word| word.text);
        let items = input.iter().flat_map(|word| word.text.lines().map(|line| word.with_text(line)));
        self.run_on_each(&arguments.operands, &marker, &items.collect::<Vec<_>>())
    }

    /// Runs `template` with each item in place of `marker`, or else with all of them at its end.
    fn run_on_each(&mut self, template: &[Word], marker: &str, items: &[Word]) -> Vec<Word> {
        if template.is_empty() {
            return items.to_vec();
        }
        if items.is_empty() || !template.iter().any(|word| word.text.contains(marker)) {
            return self.run(&[template, items].concat(), &[]);
        }
        let run = |item: &Word| {
            let fill = |word: &Word| {
                if word.text.contains(marker) {
                    item.with_text(word.text.replace(marker, &item.text))
                } else {
                    word.clone()
                }
            };
            self.run(&template.iter().map(fill).collect::<Vec<_>>(), &[])
        };
        items.iter().flat_map(run).collect()
    }

    fn find(&mut self, args: &[Word]) -> Vec<Word> {
        let args = &args[args.iter().take_while(|word| listed("-L -H -P -E", &word.text)).count()..];
        let (starts, tests) =
            args.split_at(args.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
        let has = |names| tests.iter().any(|word| listed(names, &word.text));
        let after = |names| -> Vec<Word> {
            tests.windows(2).filter(|pair| listed(names, &pair[0].text)).map(|pair| pair[1].clone()).collect()
        };
        let names = after("-name -iname");
        // With a negation, or an alternative that is no name, the names no longer bound what is found.
        let is_bounded = !has("! -not -prune") && names.len() > after("-o -or").len();
        let globs = names.iter().filter(|_| is_bounded).map(|name| name.text.clone()).collect();
        let found = self.listing(starts.to_vec(), globs);
        for name in names.iter().filter(|_| is_bounded) {
            self.touch(Access::Read, &Word { is_pattern: true, ..name.clone() });
        }
        self.touch_all(Access::Write, &after("-fprint -fprint0 -fprintf -fls"));
        if has("-delete") {
            self.touch_all(Access::Remove, &found);
        }
        for action in tests.split(|word| listed("-exec -execdir -ok -okdir", &word.text)).skip(1) {
            let template = action.split(|word| listed("; +", &word.text)).next().unwrap_or_default();
            self.run_on_each(template, "{}", &found);
        }
        found
    }

    fn search(&mut self, name: &str, args: &[Word], input: &[Word]) -> Vec<Word> {
        let valued = "-e -f -A -B -C -m -g -t --regexp --file --glob --type --include --exclude --exclude-dir";
        let mut arguments = Arguments::of(args, valued);
        arguments.take_script("-e --regexp");
        self.touch_all(Access::Read, &arguments.values("-f --file"));
        let mut included = arguments.values("--include -g --glob");
        included.retain(|glob| !glob.text.starts_with('!'));
        for glob in &included {
            self.touch(Access::Read, &Word { is_pattern: true, ..glob.clone() });
        }
        if arguments.operands.is_empty() && !input.is_empty() && !arguments.has("-r -R --recursive") {
            return input.to_vec();
        }
        let found = self.listing(arguments.operands.clone(), included.into_iter().map(|glob| glob.text).collect());
        let prints_names = arguments.has("-l -L --files-with-matches --files") || !name.ends_with("grep");
        if prints_names { found } else { vec![Word::unknown()] }
    }

    /// The output of a program that prints the paths below `folders`.
    pub(super) fn listing(&mut self, folders: Vec<Word>, names: Vec<String>) -> Vec<Word> {
        let folders = or_here(folders);
        self.touch_all(Access::Read, &folders);
        folders.into_iter().map(|folder| Word { found_below: Some(names.clone()), ..folder }).collect()
    }

    fn kb(&mut self, args: &[Word]) {
        let arguments = Arguments::of(args, "-C --docs --models");
        let command = arguments.operands.first().map(|word| word.text.replace('\\', "")).unwrap_or_default();
        if listed("trust init", &command) && !arguments.has("--check --help -h") {
            self.effects.refuse(format!(
                "`kb {command}` approves the harness's guards, which only a person may do. Tell the user what changed, \
                 and ask them to run it in their own terminal."
            ));
        }
        if listed("sync forget", &command) && !arguments.has("--dry-run --help -h") {
            self.effects.question = Some(format!("Only a person starts `kb {command}`. Allow it if you asked for it."));
        }
    }

    fn database(&mut self, statements: &str) {
        let words: Vec<_> = statements.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let spaced = format!(" {} ", words.join(" ").to_lowercase());
        let wipes = [
            "drop database",
            "drop table",
            "drop schema",
            "drop keyspace",
            "truncate",
            "dropdatabase",
            "flushall",
            "flushdb",
        ];
        if let Some(wipe) = wipes.iter().find(|wipe| spaced.contains(&format!(" {wipe} "))) {
            self.effects.refuse(super::destructive(&wipe.to_uppercase()));
        }
    }
}
