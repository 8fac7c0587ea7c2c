"""The real ND4J, as one Java process for all tests. Maven fetches it."""

import json
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "differential"))
TYPES = {"FLOAT": "float32", "DOUBLE": "float64", "INT": "int32", "LONG": "int64", "BOOL": "bool", "UBYTE": "uint8"}


class Nd4j:
    def __init__(self, classpath):
        self.command = ["java", "-XX:TieredStopAtLevel=1", "-cp", classpath, HERE / "Judge.java"]
        self.java = None

    def ask(self, **request):
        if self.java is None or self.java.poll() is not None:
            self.java = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps(request), file=self.java.stdin, flush=True)
        for line in self.java.stdout:
            if line.startswith("answer "):
                answer = json.loads(line.removeprefix("answer "))
                assert isinstance(answer, dict), answer
                return answer
        raise AssertionError(f"Java ended with status {self.java.wait()}")

    def run(self, path, feeds, outputs):
        words = {ours: theirs for theirs, ours in TYPES.items()}
        inputs = {
            name: {"dtype": words[str(x.dtype)], "shape": x.shape, "values": x.astype(float).ravel().tolist()}
            for name, x in feeds.items()
        }
        results = self.ask(load=str(Path(path).resolve()), inputs=inputs, outputs=list(outputs))
        return {
            name: np.array(y["values"], float).astype(TYPES[y["dtype"]]).reshape(y["shape"])
            for name, y in results.items()
        }


@pytest.fixture(scope="session")
def nd4j(tmp_path_factory):
    listing = tmp_path_factory.mktemp("maven") / "classpath"
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
    subprocess.run(["mvn", "-q", "-B", "-f", HERE / "pom.xml", goal, f"-Dmdep.outputFile={listing}"], check=True)
    judge = Nd4j(listing.read_text())
    yield judge
    if judge.java is not None:
        judge.java.communicate()


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
