import pytest
from serving import Server


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "state") as server:
        yield server
    assert not [line for line in server.logs if "panicked" in line]
