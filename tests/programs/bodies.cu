// Gravity between bodies, with vector types, a struct as a parameter, and an approximate instruction.
#include "common.h"

struct System {
    float4 *position, *velocity;
    char count;
    float step;
};

__global__ void kick(System system)
{
    float4 own = system.position[threadIdx.x], velocity = system.velocity[threadIdx.x];
    for (int j = 0; j < system.count; j++) {
        float4 other = system.position[j];
        float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = system.step * other.w * inverse * inverse * inverse;
        velocity = {velocity.x + pull * dx, velocity.y + pull * dy, velocity.z + pull * dz, 0};
    }
    system.velocity[threadIdx.x] = velocity;
}

__global__ void drift(short first, System system)
{
    float4 &at = system.position[first + threadIdx.x], by = system.velocity[first + threadIdx.x];
    at = {at.x + system.step * by.x, at.y + system.step * by.y, at.z + system.step * by.z, at.w};
}

int main()
{
    System system = {(float4 *)upload(noise<float>(400, 3)), (float4 *)upload(std::vector<float>(400)), 100, 0.002f};
    for (int step = 0; step < 10; step++) {
        kick<<<1, 100>>>(system);
        drift<<<1, 99>>>(1, system);
    }
    show_device("position", (float *)system.position, 400);
    return 0;
}
