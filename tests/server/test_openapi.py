import subprocess
import sys

import schemathesis

from tests.server.talking import play


def test_schemathesis_finds_nothing(strict, tmp_path):
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{strict.url}/openapi.json"),
        *("--header", "Authorization: Bearer first-secret", "--seed", "1", "--max-examples", "20"),
        # Random bytes fit the schema of an upload, but they are not audio.
        *("--checks", "all", "--exclude-checks", "positive_data_acceptance"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert [line for line in strict.log().splitlines() if "Traceback" in line] == []


def test_real_answers_fit_the_schema(strict, speech, angry_path):
    schema = schemathesis.openapi.from_dict(strict.get("/openapi.json").json())
    play(strict, speech, call_id="described", headers=strict.key)
    analysis = strict.post("/v1/analyze", content=angry_path.read_bytes(), headers=strict.key)
    for operation, answer in [
        (schema["/v1/analyze"]["POST"], analysis),
        (schema["/v1/calls"]["GET"], strict.get("/v1/calls", headers=strict.key)),
        (
            schema["/v1/calls/{call_id}"]["GET"],
            strict.get("/v1/calls/described", headers=strict.key),
        ),
    ]:
        operation.validate_response(answer.raise_for_status())
