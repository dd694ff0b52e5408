/* What the system allows this process. The program asks before it loads OpenMP or the BLAS, so this needs
 * neither. Each limit is INFINITY where none is set. */
#ifndef BT_QUOTA_H
#define BT_QUOTA_H

/* The address space that OpenBLAS maps at a time. It keeps one for each thread and takes another for each
 * call, which every thread may be making; when the system refuses one, it tries again for ever. */
enum { BT_BLAS_BUFFER = 128 << 20, BT_BUFFERS_PER_THREAD = 2 };

/* The least limit of this process's control groups and those above them, of version 1 or 2: on memory in
 * bytes, and on processor time in cores. `root` goes before every path: "" is the real system. */
double bt_group_memory(const char *root);
double bt_group_cores(const char *root);

/* The lesser of `ulimit -v` and `ulimit -d`, in bytes. */
double bt_address_limit(void);

/* As many of the threads as leave half of that limit to the data; at least one. */
int bt_affordable_threads(int wanted);

#endif
