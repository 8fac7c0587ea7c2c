"""The man page, and completion as the shells themselves give it."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest
from command_line import nnferry
from doc_examples import output_of

COMMANDS = ["inspect", "run", "convert", "compare", "bench", "tensors encode", "tensors decode", "operators"]


def flags_in_help(command):
    return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", nnferry(*command.split(), "--help"), re.MULTILINE))


def bash(line):
    words = line.split(" ")
    call = f"COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}; _nnferry nnferry '{words[-1]}' {words[-2]}"
    return output_of("bash", "-c", f'{nnferry("generate", "bash")}\n{call}; echo "${{COMPREPLY[@]}}"').split()


def fish(line):
    printed = output_of("fish", "--no-config", "-c", f"{nnferry('generate', 'fish')}\ncomplete -C '{line}'")
    return [entry.split("\t")[0] for entry in printed.splitlines()]


def zsh(line):
    """It completes only on a terminal. What it would offer passes through `compadd`."""
    Path("_nnferry").write_text(nnferry("generate", "zsh"))
    Path(".zshrc").write_text("""fpath=($PWD $fpath); autoload compinit; compinit -u -D
        compadd() {
          local -a found
          [[ " $* " == *" -"[ODA]" "* ]] || { builtin compadd -O found "$@"; print -rl -- $found >>offered }
          builtin compadd "$@"
        }
        finish() { zle complete-word; exit }
        zle -N finish; bindkey '^I' finish; : >offered; PS1=ready""")
    ours, theirs = pty.openpty()
    settings = {"env": {**os.environ, "ZDOTDIR": ".", "TERM": "xterm"}, "start_new_session": True}
    with subprocess.Popen(["zsh", "-d", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, **settings) as shell:
        try:
            while b"ready" not in os.read(ours, 1 << 16):
                pass
            os.write(ours, f"{line}\t".encode())
            for _ in range(2000):
                if select.select([ours], [], [], 0.01)[0]:
                    os.read(ours, 1 << 16)
                if shell.poll() is not None:
                    break
        finally:
            shell.kill()
    return Path("offered").read_text().split()


@pytest.mark.parametrize("complete", [bash, zsh, fish])
def test_a_shell_offers_commands_flags_and_choices(complete):
    assert set(complete("nnferry ten")) == {"tensors"}
    assert set(complete("nnferry tensors ")) == {"encode", "decode"}
    assert set(complete("nnferry run model.pb --layout ")) == {"nhwc", "nchw"}
    assert set(complete("nnferry convert a b --to p")) == {"pb", "pbtxt"}
    assert set(complete("nnferry generate z")) == {"zsh"}
    for command in COMMANDS:
        assert set(complete(f"nnferry {command} --")) == flags_in_help(command)


def test_the_man_page_has_every_flag_and_no_fault():
    Path("nnferry.1").write_text(nnferry("generate", "man"))
    done = subprocess.run(["man", "--warnings", "-l", "nnferry.1"], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    sections = dict(re.findall(r"^   nnferry ([a-z ]+)\n((?:(?: {7}.*)?\n)+)", done.stdout, re.MULTILINE))
    for command in COMMANDS:
        assert set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", sections[command], re.MULTILINE)) == flags_in_help(command)
