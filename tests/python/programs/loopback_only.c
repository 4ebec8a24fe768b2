/* fi_pingpong and mpirun listen on every address, and have no option to say otherwise. Preloaded
 * into them, this keeps their sockets on loopback. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
  struct sockaddr_in four;
  struct sockaddr_in6 six;
  const void* chosen = address.__sockaddr__;
  if (address.__sockaddr__->sa_family == AF_INET) {
    four = *address.__sockaddr_in__;
    four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    chosen = &four;
  } else if (address.__sockaddr__->sa_family == AF_INET6) {
    six = *address.__sockaddr_in6__;
    six.sin6_addr = in6addr_loopback;
    chosen = &six;
  }
  return (int)syscall(SYS_bind, socket, chosen, size);
}
