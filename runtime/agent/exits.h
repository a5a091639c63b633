/* Tells the supervisor how processes end. Only a parent learns of a fatal signal, and only the process itself
 * knows its status when that parent is out of the agent's reach, so both report. */
#pragma once

void exits_start(void);
