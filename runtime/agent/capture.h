/* Lets the job itself open and close capture, under --capture-range. */
#pragma once

#include "runtime/agent/agent.h"

/* Capture is open while any process of the job holds it open. */
void capture_trigger(bool open);
