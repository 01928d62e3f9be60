"""`--vm IMAGE.qcow2`, on a Debian image that has cloud-init and none of labkit's login configuration.

It builds a second image, so `make test-kernel` leaves it out: `pytest tests/kernel/cloud_image.py`.
"""

import hashlib
import shutil

from labkit.vm import images, qemu
from tests.kernel.guests import SYSTEM
from tests.support import QUICK


def test_vm_run_boots_cloud_init_image_without_modifying_it(labkit):
    image = labkit.directory / "my image, 100%: $HOME.qcow2"
    shutil.copy(
        images.DebianImage(SYSTEM, bool(qemu.get_kvm_unavailable_reason()), uses_cloud_init=True).ensure_disk(), image
    )

    def hash_image():
        with image.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    before = hash_image()
    outcome = labkit.run_matrix(f"variants: {{baseline: {{}}}}\n{QUICK}", "--vm", image.name, "--vm-memory", "2G")
    assert outcome.status == 0 and outcome.report["twin"]["results"], outcome.stdout + outcome.stderr
    assert outcome.report["guest"]["image"].startswith(image.name)
    assert hash_image() == before
