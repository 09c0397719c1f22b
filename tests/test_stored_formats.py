"""What format 1 stored still opens. The tests of the vault and the audit log do the same for those."""

import hashlib
import json
import shutil

from harness import REPO, ok


def test_a_dictionary_and_a_data_set_in_format_1_open(make_box):
    box = make_box()
    shutil.copytree(REPO / "tests/fixtures/terms-1", box.state / "terms", copy_function=shutil.copyfile)
    box.write(box.state / "master.key", f"cordon-key-1 {'01' * 32}\n", 0o600)
    shown = ok(box.cordon("redact", input="Project Zenith, AB-1002, Ann Lee, AB-1003\n"))
    assert shown == "[TERM_1], [TERM_2], [TERM_3], AB-1003\n"
    ok(box.cordon("dictionary", "add", "Initech"))
    assert ok(box.cordon("redact", input="Initech, Project Zenith")) == "[TERM_1], [TERM_2]"


def test_grants_and_trust_records_in_format_1_open(user):
    settings = user.write(".cordon.yaml", "env: {set: {TRUSTED: it is}}\n")
    record = {
        "version": 1,
        "allowed": {"env.allow": ["MY_TOKEN"]},
        "trusted": {str(settings): hashlib.sha256(settings.read_bytes()).hexdigest()},
    }
    folder = hashlib.sha256(bytes(user.ws)).hexdigest()[:32]
    user.write(user.state / "workspaces" / folder / "grants.json", json.dumps(record), 0o600)
    assert ok(user.run("echo $TRUSTED ${#MY_TOKEN}", env={"MY_TOKEN": "abc"})) == "it is 3\n"
