"""Runs each piece of code that hand-over.sh brings, and prints the value of its last expression."""

import ast
import itertools
import linecache
import os
import signal
import sys
import traceback
import types


def run(code: str, name: str, variables: dict[str, object]) -> None:
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    tree = ast.parse(code, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec", dont_inherit=True), variables)
    if last:
        exec(compile(ast.Interactive([last]), name, "single", dont_inherit=True), variables)


def status_of(code: str, name: str, variables: dict[str, object]) -> int:
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            run(code, name, variables)
        finally:
            signal.signal(signal.SIGINT, lambda *_: None)
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
        return leaving.code % 256 if isinstance(leaving.code, int) else int(leaving.code is not None)
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != name:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


def main() -> None:
    folder, pid = sys.argv.pop(), os.getpid()
    sys.path[0] = sys.argv[0] = ""
    # pickle and multiprocessing look for the code's own classes in this module.
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    os.set_inheritable(3, False)
    os.set_inheritable(5, False)
    for count, number in zip(itertools.count(1), open(5)):
        with open(f"{folder}/code", encoding="utf-8") as file:
            code = file.read()
        status = status_of(code, f"<cell {count}>", vars(module))
        if os.getpid() != pid:
            os._exit(status)
        os.remove(f"{folder}/code")
        os.write(3, f"{number.strip()} {status}\n".encode())


main()
