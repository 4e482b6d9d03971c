/* Marks what the libraries export. Every other symbol is hidden. */
#ifndef QFLINT_API_H
#define QFLINT_API_H

#if defined(_WIN32) && defined(QFLINT_BUILDING)
#define QFLINT_API __declspec(dllexport)
#define QFLINT_HIDDEN
#elif defined(__GNUC__) && !defined(_WIN32)
#define QFLINT_API __attribute__((visibility("default")))
#define QFLINT_HIDDEN __attribute__((visibility("hidden")))
#else
#define QFLINT_API
#define QFLINT_HIDDEN
#endif

#endif
