"""Language runtimes and their package managers, with no configuration."""

import json
import os
import sys
from pathlib import Path

import pytest
from harness import need, notes, ok

PYTHON = """
import asyncio, multiprocessing, sys

async def echo():
    async def answer(reader, writer):
        writer.write(await reader.readline())
    async with await asyncio.start_unix_server(answer, "/tmp/echo.sock"):
        reader, writer = await asyncio.open_unix_connection("/tmp/echo.sock")
        child = await asyncio.create_subprocess_exec("echo", "child", stdout=asyncio.subprocess.PIPE)
        writer.write((await child.communicate())[0])
        return await reader.readline()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    with context.Pool(2) as pool, context.Manager() as manager:
        print(list(manager.list(pool.map(abs, [-1, -2]))), asyncio.run(echo()))
"""


def quiet(result):
    assert notes(result) == []
    return ok(result)


def with_own(box, program):
    """Puts the test runner's own copy of a program on the path, wherever its home keeps it."""
    box.env["PATH"] += f":{Path(need(program, os.environ['PATH'])).parent}"
    return box


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing_and_asyncio(box, method):
    box.write("work.py", PYTHON)
    assert quiet(box.cordon("run", "--", need("python3"), "work.py", method)) == "[1, 2] b'child\\n'\n"


def test_pytest_from_a_virtual_environment_elsewhere(root):
    root.write("test_it.py", "def test_it(tmp_path):\n    (tmp_path / 'a').write_text('a')\n")
    root.env["PATH"] = f"{Path(sys.executable).parent}:{Path(sys.base_prefix) / 'bin'}:{root.env['PATH']}"
    assert "1 passed" in quiet(root.run("pytest -q"))


def test_npm_installs_from_the_cache_and_node_starts_children(root):
    box = with_own(root, "npm")
    box.write(box.folder / "dep/package.json", json.dumps({"name": "dep", "version": "1.0.0"}))
    box.write(box.folder / "dep/index.js", "module.exports = 'from the cache'")
    box.write("package.json", json.dumps({"scripts": {"test": "node test.js"}}))
    box.write("test.js", "console.log(require('child_process').execFileSync('echo', [require('dep')]) + '')")
    ok(
        box.outside(
            "cd ../dep && npm pack && cd ../ws && npm install --offline ../dep/*.tgz && rm -r node_modules ../dep"
        )
    )
    assert "from the cache" in quiet(box.run("npm ci --offline && npm test"))


def test_cargo_builds_with_the_toolchain_and_registry_of_the_home(root):
    box, home = with_own(root, "cargo"), Path.home()
    box.env |= {
        name: os.environ.get(name, str(home / it))
        for name, it in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]
    }
    box.write("Cargo.toml", '[package]\nname = "it"\nedition = "2024"\n[dependencies]\nitoa = "1"\n')
    box.write("src/lib.rs", '#[test]\nfn it() { assert_eq!(itoa::Buffer::new().format(7), "7"); }\n')
    assert "1 passed" in quiet(box.run("cargo test --offline --lib"))
