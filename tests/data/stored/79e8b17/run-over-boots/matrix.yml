
variants: {none: {lsm: none}, yama: {lsm: [yama]}, smack: {lsm: [smack]}}
workloads: {name: syscalls, calls: [open/close, exec]}
laps: 2
time_limit: 1s
