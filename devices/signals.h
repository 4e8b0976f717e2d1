// Puts back the signal handlers that drivers displace when they start or compile.
#ifndef YOKE_DEVICES_SIGNALS_H
#define YOKE_DEVICES_SIGNALS_H

// Calls come in pairs around calls to drivers, and may overlap between threads.
void yk_signals_guard(void);
void yk_signals_restore(void);

#endif
