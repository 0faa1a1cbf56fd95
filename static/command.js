// What a copy button takes from a block of code.

const PROMPT = /^\s*\$ +/;
/** Pasted, a shell's `> ` would be a redirection that overwrites a file. An indented one is meant as that. */
const SECOND_PROMPT = /^> /;
/** The rest of a command that was wrapped without a backslash. Taking it for output could drop a `--dry-run`. */
const WRAPPED = /^\s+(?:--?[a-z]|\||&&)/i;
const HERE_DOCUMENT = /(?<!<)<<-?\s*(["']?)(\w+)\1(.*)\n(?:.*\n)*?\s*\2$/gm;
const QUOTED = /\\[^\n]|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|(?<=^|\s)#.*/g;

/**
 * A block as it should be pasted: with no final newline, which would run it at once. Where it is a transcript,
 * the commands are taken without their `$ ` prompts, and their output is left behind.
 * @param {string} block
 */
export function commandIn(block) {
  const lines = block.replace(/\n\s*$/, "").split("\n");
  if (!PROMPT.test(lines.find((line) => line.trim() && !line.trim().startsWith("#")) ?? "")) {
    return lines.join("\n");
  }
  /** @type {string[]} */
  const commands = [];
  let inCommand = false;
  for (const line of lines) {
    const last = commands.at(-1) ?? "";
    const prompted = PROMPT.test(line) && !inHereDocument(last);
    inCommand = prompted || (inCommand && (isUnfinished(last) || WRAPPED.test(line)));
    if (prompted) commands.push(line.replace(PROMPT, ""));
    else if (inCommand) commands[commands.length - 1] = `${last}\n${line.replace(SECOND_PROMPT, "")}`;
  }
  return commands.join("\n");
}

/** @param {string} command */
function inHereDocument(command) {
  return /(?<!<)<<-?\s*["']?[A-Za-z_]\w*(?![\w>])/.test(command.replace(HERE_DOCUMENT, "$3"));
}

/**
 * Whether a shell would wait for another line.
 * @param {string} command
 */
function isUnfinished(command) {
  const bare = command.replace(HERE_DOCUMENT, "$3").replace(QUOTED, "_");
  const count = (/** @type {RegExp} */ pattern) => bare.match(pattern)?.length ?? 0;
  const opened = count(/[({]|(?:^|[;&|])\s*(?:for|while|until|if|case)\s/gm);
  const closed = count(/[)}]|(?:^|;)\s*(?:done|fi|esac)\b/gm);
  return inHereDocument(command) || /["']|(?:\\|\||&&)\s*$/.test(bare) || opened > closed;
}
