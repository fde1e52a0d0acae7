"""The C library as WebAssembly, with a JavaScript module and a page that plays through it."""
