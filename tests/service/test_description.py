import os
import subprocess
import sys
from pathlib import Path

from serving import Server, demand

# The schema cannot say which rows suit a stream, so valid requests may be refused.
LEFT_OUT = "positive_data_acceptance"


def test_schemathesis_finds_no_server_error_and_no_departure_from_the_description(tmp_path):
    with Server(tmp_path / "state") as server:
        # The description's example name leads to a stream and a learner that have something to say.
        server.put("/v1/streams/demo", {"horizon": 2, "model": "naive"})
        server.post("/v1/streams/demo/observations", demand(range(50)))
        server.put("/v1/learners/demo", {"label": "y"})
        server.post("/v1/learners/demo/events", demand(range(50)))
        server.settled("/v1/streams/demo")

        # Deleting comes in a run of its own, so that the first keeps its stream.
        for operations in (["--exclude-method", "DELETE"], ["--include-method", "DELETE"]):
            command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", *operations]
            command += ["--checks", "all", "--exclude-checks", LEFT_OUT, "--seed", "1", "--no-color"]
            command += ["--max-examples", os.environ.get("EXAMPLES", "10"), "--phases", "examples,coverage,fuzzing"]
            command += ["--suppress-health-check", "all"]
            direct = os.environ | {"no_proxy": "127.0.0.1"}
            run = subprocess.run(command, cwd=tmp_path, env=direct, capture_output=True, text=True, timeout=900)
            assert run.returncode == 0, run.stdout + run.stderr
    assert not [line for line in server.logs if "panicked" in line]
