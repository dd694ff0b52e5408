#include "base/lanes.h"
#define bt_log_normal BT_SLEEF(log, u35)
