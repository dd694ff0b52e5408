/* How long an idle OpenMP thread spins before it sleeps. libgomp's default is some ten milliseconds: on a
 * busy machine, where two of our threads share a core, every barrier then costs that much, and a fit takes
 * thirty times as long. libgomp has no call to set it, and reads GOMP_SPINCOUNT as it loads. */
#ifndef BT_SPIN_H
#define BT_SPIN_H

#define BT_SPIN_VARIABLE "GOMP_SPINCOUNT"
#define BT_SPIN_COUNT "2000"

#endif
