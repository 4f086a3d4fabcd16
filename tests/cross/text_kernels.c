/* Prints whether each vector kernel of this processor agrees with the portable one. */
#include "tests/unit/kernel_check.h"

#include <stdio.h>

int main(void)
{
    size_t count;
    const struct text_kernel *kernels = text_kernels(&count);
    for (size_t i = 0; i + 1 < count; i++)
        printf("%s %s\n", kernels[i].name,
               kernels_agree(&kernels[i], &kernels[count - 1]) ? "agrees" : "differs");
    return 0;
}
