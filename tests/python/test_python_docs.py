import re

from doc_examples import ROOT, python_examples
from python_models import python


def test_the_examples_print_what_they_say(tmp_path):
    (tmp_path / "demo").symlink_to(ROOT / "demo")
    code, promised = python_examples(with_ray=False)
    assert python(code).splitlines() == promised


def test_the_readme_shows_the_first_example():
    (shown,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    assert python_examples(with_ray=False)[0].startswith(shown)
