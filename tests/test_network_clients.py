"""Real tools reach an allowed host, with the proxy variables and without them."""

import io
import json
import tarfile
import zipfile

import pytest
from harness import need, ok, wait_until
from network_lab import NO_PROXY, allowing, notices

ALLOW = allowing("web.example.test")
URL = "https://web.example.test"
both_ways = pytest.mark.parametrize("prefix", ["", NO_PROXY], ids=["proxy", "direct"])


def make_repository(box, path):
    ok(
        box.outside(
            "git init -q -b main source && echo hello > source/file && git -C source add file && "
            f"git -C source commit -qm first && git clone -q --bare source {path} && "
            f"git -C {path} update-server-info && rm -rf source"
        )
    )


@both_ways
def test_git_over_https(lab, guest, prefix):
    served = lab.www / guest.folder.name
    make_repository(guest, guest.mkdir(served))
    result = guest.run(
        f"{prefix}git -c http.sslCAInfo=$PWD/ca.crt clone -q {URL}/{served.name} copy; cat copy/file", *ALLOW
    )
    assert (ok(result), result.stderr) == ("hello\n", "")


def test_git_over_ssh_with_system_config_that_seems_to_belong_to_nobody(lab, guest):
    remote, keys = guest.folder / "remote.git", guest.mkdir(guest.folder / "keys")
    make_repository(guest, remote)
    # ssh checks the owner of each file that the system's configuration includes.
    included = "/etc/ssh/ssh_config.d"
    lab.within(lab.call, f"mount -t tmpfs -o mode=755 none {included}; echo 'User tester' > {included}/lab.conf")
    ok(guest.outside(f"cd {keys}; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done"))
    guest.write("known_hosts", f"web.example.test {(keys / 'host.pub').read_text()}")
    settings = [f"-oAuthorizedKeysFile={keys}/user.pub", "-oStrictModes=no", "-oPidFile=none"]
    guest.start(need("sshd"), "-D", "-f", "/dev/null", "-h", keys / "host", *settings)
    wait_until(lambda: guest.outside(": </dev/tcp/localhost/22").returncode == 0)

    ssh = f"ssh -i {keys}/user -oUserKnownHostsFile={guest.ws}/known_hosts -oBatchMode=yes"
    script = f"git clone -q web.example.test:{remote} copy && cd copy && git commit --allow-empty -m second && git push"
    ok(guest.run(script, "--read", keys / "user", "--env", f"GIT_SSH_COMMAND={ssh}", *ALLOW))
    assert ok(guest.outside(f"git -C {remote} log -1 --format=%s")) == "second\n"


@both_ways
def test_pip(lab, guest, prefix):
    project = lab.www / "simple/greeting"
    project.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(project / "greeting-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "print('hello')")
        wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greeting-1.0.dist-info/RECORD", "")
    pip = f"python3 -m pip --isolated --disable-pip-version-check install -q --cert ca.crt -i {URL}/simple"
    result = guest.run(f"{prefix}{pip} --target lib greeting && python3 lib/greeting.py", *ALLOW)
    assert (ok(result), notices(result)) == ("hello\n", [])


@both_ways
def test_npm(lab, guest, prefix):
    need("npm")
    package = {"name": "greeting", "version": "1.0.0"}
    with tarfile.open(lab.www / "greeting.tgz", "w:gz") as archive:
        for name, text in {"package.json": json.dumps(package), "index.js": "console.log('hello')"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    versions = {"1.0.0": package | {"dist": {"tarball": f"{URL}/greeting.tgz"}}}
    (lab.www / "greeting").write_text(json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": versions}))
    guest.write("package.json", "{}")
    npm = f"npm install --silent --no-audit --no-update-notifier --cafile ca.crt --registry {URL}"
    result = guest.run(f"{prefix}{npm} greeting && node -e 'require(\"greeting\")'", *ALLOW)
    assert (ok(result), notices(result)) == ("hello\n", [])


def test_node_fetch(guest):
    need("node")
    guest.write(
        "client.mjs",
        """
for (const url of ["https://web.example.test", "http://web.example.test:8080", "https://canary.test"]) {
  console.log(await fetch(`${url}/hello`).then((reply) => reply.text(), (error) => error.cause.code));
}
""",
    )
    result = guest.run("NODE_EXTRA_CA_CERTS=ca.crt node client.mjs", *ALLOW)
    assert ok(result) == "hello\n\nhello\n\nENOTFOUND\n" and "--allow-host canary.test" in notices(result)[0]


def test_java(guest):
    need("java")
    guest.write(
        "Client.java",
        """
import java.net.URI;
import java.net.http.*;

public class Client {
    public static void main(String[] urls) throws Exception {
        var store = java.security.KeyStore.getInstance("JKS");
        store.load(null, null);
        var certificates = java.security.cert.CertificateFactory.getInstance("X.509");
        store.setCertificateEntry("lab", certificates.generateCertificate(new java.io.FileInputStream("ca.crt")));
        var trust = javax.net.ssl.TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        var tls = javax.net.ssl.SSLContext.getInstance("TLS");
        tls.init(null, trust.getTrustManagers(), null);
        var client = HttpClient.newBuilder().sslContext(tls).build();
        for (var url : urls) {
            var request = HttpRequest.newBuilder(URI.create(url + "/hello")).build();
            System.out.print(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
""",
    )
    result = guest.run(f"java -XX:TieredStopAtLevel=1 Client.java {URL} http://web.example.test:8080", *ALLOW)
    assert (ok(result), result.stderr) == ("hello\n" * 2, "")
