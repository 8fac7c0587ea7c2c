"""The examples in the docs. Each reads demo/ in its working folder, and says what it prints."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def example(page, language):
    """The first one."""
    return re.search(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)[1]


def promised(code):
    return re.search(r"// prints (.*)", code)[1]


def copy_demo(folder="."):
    shutil.copytree(ROOT / "demo", Path(folder, "demo"))


def build_cmake_example(prefix):
    """Gives the program and what it should print."""
    Path("CMakeLists.txt").write_text(example("library.md", "cmake"))
    Path("example.cpp").write_text(code := example("library.md", "cpp"))
    output_of("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", "build")
    return Path("build/example").resolve(), promised(code)


def build_with_pkg_config(page, language, prefix):
    """Runs the page's own line for the compiler. Gives the program and what it should print."""
    Path(f"example.{language}").write_text(code := example(page, language))
    (line,) = re.findall(r"^.*\$\(pkg-config .*", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    (found,) = Path(prefix).glob("lib*/**/pkgconfig")
    flags = f"-Wall -Werror -Wl,-rpath,{shlex.quote(str(found.parent))}"
    output_of("sh", "-c", f"export PKG_CONFIG_PATH={shlex.quote(str(found))}; {line} {flags}")
    return Path("example").resolve(), promised(code)


def python_examples(with_ray):
    """Those of python.md that need Ray, or the others, as one program; and the lines that it should print."""
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)
    code = "".join(block for block in blocks if ("import ray" in block) == with_ray)
    assert "# prints" in code
    return code, re.findall(r"# prints (.*)", code)
