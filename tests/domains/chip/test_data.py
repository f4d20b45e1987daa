import io
import os
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hourglass.domains.chip.data import CONTENTS_SHA256, contents_hash, fetch_chipbench, load_triples
from hourglass.domains.chip.harness.verdict import judge_design
from hourglass.errors import UserError
from tests.domains.chip.problems import ADDER, COUNTER, write

CONTENTS = contents_hash([ADDER, COUNTER])


@pytest.mark.parametrize("main", ["Verilog Gen/dataset_cpu_ip", "dataset_spec-to-rtl"])
def test_a_checkout_gives_its_main_set(tmp_path, main):
    write(tmp_path / main, ADDER, COUNTER)
    write(tmp_path / "another set", ADDER)
    assert load_triples(tmp_path) == [ADDER, COUNTER]


def test_files_saved_on_windows_or_a_mac_give_the_same_problem(tmp_path):
    for path in list(write(tmp_path, COUNTER).iterdir()):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        path.with_name(f"._{path.name}").write_bytes(b"\0\xff")
    assert load_triples(tmp_path) == [COUNTER]


def test_verilog_files_may_end_in_v(tmp_path):
    for path in list(write(tmp_path, COUNTER).glob("*.sv")):
        path.rename(path.with_suffix(".v"))
    assert load_triples(tmp_path) == [COUNTER]


def test_a_bad_folder_is_explained(tmp_path):
    with pytest.raises(UserError, match="not a folder"):
        load_triples(tmp_path / "absent")
    with pytest.raises(UserError, match="no problems"):
        load_triples(tmp_path)
    (write(tmp_path / "one", ADDER) / "adder_test.sv").unlink()
    with pytest.raises(UserError, match=r"adder_test\.sv: missing"):
        load_triples(tmp_path)
    write(tmp_path / "two", ADDER)
    with pytest.raises(UserError, match="same name"):
        load_triples(tmp_path)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves an archive laid out as GitHub's are, and a page that is no archive."""
    monkeypatch.setenv("HOURGLASS_CACHE", str(tmp_path / "cache"))
    write(tmp_path / "checkout" / "Verilog Gen" / "set", ADDER, COUNTER)
    with tarfile.open(tmp_path / "data.tar.gz", "w:gz") as tar:
        tar.add(tmp_path / "checkout", "ChipBench-74fe7d2")
        tar.addfile(tarfile.TarInfo("ChipBench-74fe7d2/unwanted"), io.BytesIO())
    (tmp_path / "portal").write_text("<html>Sign in</html>")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests += 1

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_data_is_downloaded_once_and_verified_every_time(site):
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(fetch_chipbench, [f"{site.url}/data.tar.gz"] * 4, [CONTENTS] * 4))
    assert (load_triples(folder), site.requests) == ([ADDER, COUNTER], 1)
    next(folder.rglob("adder_ref.sv")).write_text("changed")
    with pytest.raises(UserError, match="Delete the folder"):
        fetch_chipbench(site.url, CONTENTS)


def test_other_contents_are_refused_and_not_kept(site):
    with pytest.raises(UserError, match="not ChipBench at commit"):
        fetch_chipbench(f"{site.url}/data.tar.gz")
    assert fetch_chipbench(f"{site.url}/data.tar.gz", CONTENTS).exists()


@pytest.mark.parametrize("page", ["absent", "portal"])
def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(site, tmp_path, page):
    folder = tmp_path / "cache" / "chipbench-74fe7d2"
    with pytest.raises(UserError, match=f"Fetch {site.url}/{page} .* {folder}/Verilog Gen"):
        fetch_chipbench(f"{site.url}/{page}", CONTENTS)
    write(folder / "Verilog Gen", ADDER, COUNTER)
    assert fetch_chipbench(f"{site.url}/{page}", CONTENTS) == folder


@pytest.mark.parametrize(("variable", "count"), [("HOURGLASS_TEST_CHIPBENCH", 45), ("HOURGLASS_TEST_VERILOGEVAL", 156)])
def test_every_published_reference_passes(variable, count):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to a checkout")
    triples = load_triples(Path(os.environ[variable]))
    assert len(triples) == count
    assert count != 45 or contents_hash(triples) == CONTENTS_SHA256
    assert [triple.name for triple in triples if not all(judge_design(triple, triple.solution()).marks)] == []
