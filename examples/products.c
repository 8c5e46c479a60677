// One product of five numbers, called in six ways. Build it as a 32-bit Windows library with
//   clang --target=i686-pc-windows-msvc -Os -msse2 -shared -nostdlib -fuse-ld=lld -Wl,/noentry
//         examples/products.c -o products.dll
// and see what `cairn conventions products.dll` makes of it. Only `products` keeps its name.
#define SEPARATE __attribute__((noinline))

int _fltused;  // Microsoft's C library would define this, for a program that has doubles.

SEPARATE int __cdecl by_cdecl(int a, int b, int c, int d, int e) { return a * b * c * d * e; }

SEPARATE int __stdcall by_stdcall(int a, int b, int c, int d, int e) { return a * b * c * d * e; }

SEPARATE int __fastcall by_fastcall(int a, int b, int c, int d, int e) { return a * b * c * d * e; }

SEPARATE int __thiscall by_thiscall(const int* self, int b, int c, int d, int e) {
  return *self * b * c * d * e;
}

SEPARATE double __vectorcall by_vectorcall(double a, double b, double c, double d, double e) {
  return a * b * c * d * e;
}

// No compiler would choose these places: eax, ebx, esi, edi, and then the stack.
__declspec(naked) void by_usercall(void) {
  __asm {
    imul eax, ebx
    imul eax, esi
    imul eax, edi
    imul eax, [esp + 4]
    ret
  }
}

__declspec(dllexport) int products(int n) {
  int sum;
  __asm {
    push n
    mov edi, 4
    mov esi, 3
    mov ebx, 2
    mov eax, 1
    call by_usercall
    add esp, 4
    mov sum, eax
  }
  sum += by_cdecl(1, 2, 3, 4, n);
  sum += by_stdcall(1, 2, 3, 4, n);
  sum += by_fastcall(1, 2, 3, 4, n);
  sum += by_thiscall(&sum, 2, 3, 4, n);
  return sum + (int)by_vectorcall(1, 2, 3, 4, n);
}
