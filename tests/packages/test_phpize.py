import os
import shutil
from pathlib import Path

from doc_examples import ROOT, copy_demo, example, output_of, promised


def test_phpize_builds_all_from_the_sources():
    for name in output_of("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]:
        Path("source", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, Path("source", name))
    for step in ["phpize", "./configure"]:
        output_of(step, cwd="source/bindings/php")
    assert not list(Path().rglob("libnnferry.so*")), "PIE would not wait for that"
    output_of("make", f"-j{os.cpu_count()}", cwd="source/bindings/php")
    output_of("make", "install", f"INSTALL_ROOT={Path.cwd()}/root", cwd="source/bindings/php")
    shutil.rmtree("source")

    (installed,) = Path.cwd().rglob("tensorflow.so")
    copy_demo()
    code = example("php.md", "php")
    assert output_of("php", "-n", f"-dextension={installed}", input=f"<?php {code}") == promised(code)
