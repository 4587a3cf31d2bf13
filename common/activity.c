#include "common/activity.h"

void (*activity_listener)(const char *stage, double part);
