# BASE is used only for the build stage. It must be Debian 12 or later.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /source
COPY scripts scripts
RUN scripts/setup build && apt-get install -qq -y --no-install-recommends ca-certificates
COPY . .
RUN make install PREFIX=/staged
WORKDIR /image
RUN install -D -t usr/local/bin /staged/bin/eds-controller /staged/bin/kubectl-eds /staged/bin/check-eds \
    && ln -s usr/local/bin/eds-controller manager \
    && ldd usr/local/bin/* | grep -oP '\s\K/\S+' | sort -u | xargs cp --dereference --parents -t . \
    && cp --parents /etc/ssl/certs/ca-certificates.crt . \
    && echo 'eds:x:1001:1001::/:' >etc/passwd

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin
USER 1001:1001
EXPOSE 8080 8081
ENTRYPOINT ["/manager"]
