"""`--rootfs`: the system folders come from another tree."""

from harness import ok, system_tree


def test_the_system_folders_are_the_trees_and_read_only(box):
    tree = system_tree(box)
    script = "cat /etc/os-release; cd /usr/bin; echo *; echo >/etc/new || echo >$OLDPWD/made"
    result = box.run(script, "--rootfs", tree)
    assert ok(result) == "ID=test\nbash cat sh\n" and "Read-only" in result.stderr
    assert (box.ws / "made").exists() and not (tree / "etc/new").exists()


def test_a_tree_without_bash_runs_scripts_with_sh(user):
    tree = system_tree(user)
    (tree / "usr/bin/bash").unlink()
    assert ok(user.run("echo $0", "--rootfs", tree)) == "sh\n"


def test_links_in_the_tree_never_lead_to_the_host(box):
    tree, canary = system_tree(box), box.write(box.folder / "other/canary", "hosts: kept\n")
    for name in ("passwd", "nsswitch.conf", "group", "ssh/ssh_config.d/a.conf"):
        box.mkdir((tree / "etc" / name).parent)
        (tree / "etc" / name).symlink_to(canary)
    (tree / "opt").symlink_to(canary.parent)
    (tree / "var").symlink_to("/var")
    script = "cat /etc/passwd /etc/group /etc/nsswitch.conf /etc/ssh/*/* /opt/canary; echo /var/*"
    shown = ok(box.run(script, "--rootfs", tree))
    assert "kept" not in shown and shown.endswith("/var/run /var/tmp\n")


def test_private_files_of_the_tree_are_hidden(box):
    tree = system_tree(box)
    box.write(tree / "etc/private", "kept", 0o600)
    assert "Permission denied" in box.run("cat /etc/private", "--rootfs", tree).stderr


def test_a_tree_inside_the_workspace_works(user):
    tree = system_tree(user).rename(user.ws / "image")
    assert ok(user.run("cat /etc/os-release", "--rootfs", tree.name)) == "ID=test\n"


def test_a_folder_that_is_no_system_tree_is_refused(user):
    result = user.run("true", "--rootfs", user.home)
    assert result.returncode == 125 and "name the top of a system tree" in result.stderr
