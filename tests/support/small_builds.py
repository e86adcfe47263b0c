"""Runs the environment modules' steps in `up`'s order, with the real uv, on a venv and tiny wheels."""

import hashlib
import subprocess
import sys
from pathlib import Path

from ansible_collections.gpuplay.stack.plugins.module_utils.core import paths
from ansible_collections.gpuplay.stack.plugins.module_utils.environments import builds, repair, settling, unsharing
from ansible_collections.gpuplay.stack.plugins.modules import environment_carry, environment_survey, wheels
from uv import find_uv_bin

from support.package_server import wheel

PYTHON = "{}.{}".format(*sys.version_info)
SITE = f"lib/python{PYTHON}/site-packages"
LIBRARY = "\x7fELF" + "x" * unsharing.LEAST_SHARED_BYTES
FRAME = ("frame", "1.0", ["base"], {"frame/__init__.py": "import base\nG = 9.81\n", "frame/libframe.so": LIBRARY})
SOURCES = {"addresses": {}, "credentials": {}, "network": {}}


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Lab:
    """Its framework is `frame`, which needs `base`."""

    def __init__(self, prefix, name="lab", with_hashes=False):
        self.with_hashes = with_hashes  # in its wheels' RECORD
        self.prefix, self.name, self.link = prefix, name, prefix / "envs" / name
        self.site, self.notes, self.failing = self.link / SITE, [], "frame.import"
        if not (uv := paths.uv_program(prefix)).exists():
            uv.parent.mkdir(parents=True)
            uv.symlink_to(find_uv_bin())

    def locked(self, project, version, requires=(), files=None):
        name, data = wheel(project, version, requires, files=files, with_hashes=self.with_hashes)
        file = {
            "name": name,
            "project": project,
            "version": version,
            "sha256": hashlib.sha256(name.encode()).hexdigest(),
        }
        if not paths.cached(self.prefix, file).exists():
            put(paths.cached(self.prefix, file)).write_bytes(data)
        return file

    def by_hand(self, project, version, requires=(), files=None):
        name, data = wheel(project, version, requires, files=files)
        put(index := self.prefix.parent / "index" / name).write_bytes(data)
        self.uv("install", "--no-deps", "--no-index", f"--find-links={index.parent}", f"{project}=={version}")

    def uv(self, *words):
        command = [find_uv_bin(), "pip", *words, "--no-config", "--no-cache", "--python", self.link / "bin/python"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def python(self, code, build=None):
        done = subprocess.run([Path(build or self.link, "bin/python"), "-Bc", code], capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else None

    def kept(self):
        files = (path for path in self.prefix.glob(f"kept/{self.name}/*/**/*") if path.is_file())
        return {"/".join(path.relative_to(self.prefix).parts[3:]): path.read_text() for path in files}

    def builds(self):
        return sorted((self.prefix / "builds" / self.name).iterdir())

    def _verify(self, environment):
        passed = self.python("import frame", environment["path"]) is not None
        checks = [{"name": self.failing, "status": "passed" if passed else "failed"}]
        return {"name": self.name, "verdict": "cpu" if passed else "failed", "checks": checks, "problems": []}

    def up(self, *more, base="2.0", extras=(), frame=FRAME):
        """Returns whether it passed."""
        files = [self.locked(*each) for each in (frame, ("base", base), *more)]
        digest = hashlib.sha256(repr(files).encode()).hexdigest()[:12]
        record = {"frameworks": [{"name": "frame"}], "extras": list(extras)}
        planned = {"name": self.name, "digest": digest, "python": PYTHON, "conda": [], "wheels": files}
        planned |= {"record": record, "clear_executable_stacks": False}
        arguments = {"prefix": str(self.prefix), "conda": sys.executable, **SOURCES}
        results = [environment_survey.survey({**arguments, "environments": [planned]}, False)]
        (environment,) = arguments["environments"] = results[0]["environments"]
        root = Path(environment["path"])
        if is_new := not (root / "pyvenv.cfg").exists():  # in conda's place
            subprocess.run(
                [find_uv_bin(), "venv", "-q", "--no-config", "--allow-existing", "--python", sys.executable, root],
                check=True,
            )
        results.append(wheels.install(arguments, False))
        if is_new:
            build = settling.Build(root, environment)
            for script in (root / "bin").glob("*activate*"):
                script.unlink()
            build.accept(build.unowned())
            build.save()
        _, notes = settling.settle(self.prefix, environment, {root / "bin/activate": "# gpuplay's\n"})
        results.append(environment_carry.carry_over(arguments, False))
        verified, repairs = repair.repair(
            self.prefix, environment, self._verify(environment), lambda: self._verify(environment)
        )
        published = builds.publish(self.prefix, environment, verified["verdict"] != "failed", False)
        self.notes = [*(note for each in results for note in each["notes"]), *notes, *repairs, *published.notes]
        self.problems = verified["problems"]
        return verified["verdict"] != "failed"
