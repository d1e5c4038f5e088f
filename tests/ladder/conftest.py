import pytest

from helpers import field, write_files
from real_ladder import Server


@pytest.fixture
def serve():
    roster = "id,name,role,email\ns101,Ada,,ada@example.org\ns102,Bo,,\ns103,Cy,baseline,\n"
    write_files(field("bots", "s102=dice", "s103=lowest"), {"roster.csv": roster})
    started = []
    yield lambda *flags: started.append(Server(*flags)) or started[-1]
    for server in started:
        server.process.kill()
        server.process.wait()
