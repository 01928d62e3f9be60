#!/bin/sh
# The last changes to a guest's root, then the list of SELinux labels that disk.py puts on its files.
set -eu

rm -f /etc/hostname /etc/hosts
echo vm >/etc/hostname
echo '127.0.0.1 localhost vm' >/etc/hosts
echo 'nameserver 10.0.2.3' >/etc/resolv.conf
if ! $CLOUD_INIT; then
    useradd --create-home --shell /bin/sh --password '*' labkit
    echo 'labkit ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/labkit
    install -d -m 700 -o labkit -g labkit /home/labkit/.ssh
    install -m 600 -o labkit -g labkit /dev/null /home/labkit/.ssh/authorized_keys
    install -m 600 /dev/null /etc/ssh/ssh_host_ed25519_key
    echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >>/etc/ssh/sshd_config.d/labkit.conf
    # Otherwise each login starts and stops a service manager.
    ln -s /dev/null "/etc/systemd/system/user@$(id -u labkit).service"
fi

python3 - <<'END'
import json, os, selinux

contexts = selinux.selabel_open(selinux.SELABEL_CTX_FILE, None, 0)
labels = {}

def note(path):
    try:
        labels[path] = selinux.selabel_lookup_raw(contexts, path, os.lstat(path).st_mode)[1]
    except FileNotFoundError:  # the policy says to leave it alone
        pass

note("/")
for parent, directories, files in os.walk("/"):
    for name in directories + files:
        note(os.path.join(parent, name))
    if parent == "/":
        directories[:] = set(directories) - {"dev", "proc", "sys"}
with open("/labels.json", "w") as output:
    json.dump(labels, output)
END
